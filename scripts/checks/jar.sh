#!/usr/bin/env bash
# A Maven project outside the checkout runs a model from the installed jar.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/jar.sh install
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cp -r examples/java/. examples/digits "$project"
cd "$project"
mvn --batch-mode --quiet compile dependency:build-classpath -Dmdep.outputFile=classpath
java -cp "target/classes:$(<classpath)" Classify digits digits/seven.png | grep '^{"digit":\[{"label":"seven"'
