# From the project's root: docker build -f packaging/Dockerfile -t inferry .

FROM debian:12-slim AS build
COPY . /source
WORKDIR /source
RUN scripts/install-deps.sh build \
 && cmake --preset release -DINFERRY_TESTS=OFF \
 && cmake --build --preset release \
 && packaging/stage.sh build/release /image

FROM debian:12-slim
COPY --from=build /image/usr/share/inferry/packages.txt /tmp/
RUN apt-get update \
 && xargs apt-get install --yes --no-install-recommends </tmp/packages.txt \
 && rm -r /var/lib/apt/lists/* /tmp/packages.txt
COPY --from=build /image /

ENV MODEL_BASE_PATH=/models MODEL_NAME=model
EXPOSE 8500 8501
USER 65532:65532
ENTRYPOINT ["/usr/bin/tf_serving_entrypoint.sh"]
