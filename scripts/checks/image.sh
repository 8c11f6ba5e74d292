#!/usr/bin/env bash
# The container image's files and entry point, in a chroot, as its user and as the first process. It needs root.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
root=$work/root
trap 'kill -KILL "${container:-}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
packaging/stage.sh build/release "$root"

# In place of Debian's base: a shell, and the libraries of the packages that the image installs.
mapfile -t packages <"$root/usr/share/inferry/packages.txt"
mapfile -t libraries < <(dpkg-query --listfiles "${packages[@]}" | grep -E '^(/usr)?/lib(64|/[^/]+)/[^/]+\.so[^/]*$')
for file in /bin/sh "${libraries[@]}"; do install -D "$file" "$root$file"; done
install -d "$root/proc" "$root/dev" "$root/models/digits/1"
cp examples/digits/{model.onnx,inferry.yaml} "$root/models/digits/1"
chmod -R a+rX "$work"

# The settings come from the Dockerfile itself. The network namespace holds nothing but loopback.
instruction() { sed -n "s/^$1 //p" packaging/Dockerfile; }
read -ra variables < <(instruction ENV)
touch "$work/log"
unshare --net --pid --kill-child --mount-proc="$root/proc" sh -c 'ip link set lo up && exec "$@"' - \
  env -i PATH=/usr/sbin:/usr/bin "${variables[@]}" MODEL_NAME=digits \
  chroot --userspec="$(instruction USER)" "$root" "$(instruction ENTRYPOINT | tr -d '[]"')" --log_format=json \
  2>"$work/log" &
container=$!
until grep -q 'Exporting HTTP' "$work/log"; do
  kill -0 "$container" || { cat "$work/log" && exit 1; }
  sleep 0.1
done
read -r server _ <"/proc/$container/task/$container/children" || true
call() { nsenter --net --target "$server" curl --silent --show-error --fail --noproxy '*' "$@"; }

grep -qP '^NSpid:.*\t1$' "/proc/$server/status"
grep -qP '^Uid:\t65532\t' "/proc/$server/status"
grep -q 'Running gRPC ModelServer at 0.0.0.0:8500' "$work/log"
call http://127.0.0.1:8501/v2/health/ready >/dev/null
call http://127.0.0.1:8501/v1/models/digits | grep -q AVAILABLE
call --data-binary @examples/digits/seven.png http://127.0.0.1:8501/predictions/digits | grep -q '\[{"label":"seven"'
kill -TERM "$server"
wait "$container"
grep -q Stopped "$work/log"
echo "The image's tree served a model, and stopped cleanly."
