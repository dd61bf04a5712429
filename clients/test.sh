#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
  cat <<'END'
clients/test.sh                 build the packages, install them outside the checkout, and test them
clients/test.sh only LANGUAGE   the same for python, node, java or cpp alone; takes pytest's flags
clients/test.sh brokers         test the Celery and BullMQ recipes on real brokers
clients/test.sh java-brokers [VERSION]
                                test the Spring listeners on real Kafka and RabbitMQ
clients/test.sh java-hosts      test the starter with RuoYi's libraries, devtools and virtual threads;
                                needs micromamba
clients/test.sh kills [--help]  kill a checkout of three steps 1,000 times, and count its charges
clients/test.sh workflows       test the recipes on real DBOS and Temporal; needs micromamba
clients/test.sh git             install the Python and Node packages from the last commit's git URL
clients/test.sh python-latest   test the Python package with PyPI's current frameworks
clients/test.sh spring VERSION  test the Java packages under another Spring Boot, such as 3.5.16
clients/test.sh lint            run Checkstyle, javac's warnings and tsc
clients/test.sh bench           measure the time that each package adds to a call
clients/test.sh bench-python    measure a Python call beside AWS Powertools and bare Redis commands

All but lint and git need the targets onceguard_cli, onceguard_c, scenario_worker and checkout_worker,
built in $ONCEGUARD_BUILD, or else in build/release. $ONCEGUARD_LIBRARY may name another folder to take
libonceguard.so from, such as build/native/lib for the one that `./dev dist packages` ships.
END
}

# shellcheck source=tools/packages.sh
source tools/packages.sh

ONCEGUARD_BUILD=$(realpath -m "${ONCEGUARD_BUILD:-build/release}")
library=$(realpath -m "${ONCEGUARD_LIBRARY:-$ONCEGUARD_BUILD}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ONCEGUARD_BUILD ONCEGUARD_BINARY=$ONCEGUARD_BUILD/onceguard ONCEGUARD_INSTALLED=$work
command=${1:-test}
python=/usr/bin/python3
ignored=('--ignore-glob=*/test_broker_*.py' '--ignore-glob=*/test_workflows.py')

# Shows a command's output only if it fails.
quietly() {
  "$@" >"$work/output" 2>&1 || { cat "$work/output" >&2 && return 1; }
}

# These runs are too short for the optimising compiler to pay.
maven() {
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" quietly mvn --batch-mode --no-transfer-progress "$@"
}

# copy FOLDER... Without what was built in them.
copy() {
  git ls-files -z --cached --others --exclude-standard -- "$@" | xargs -0 cp --parents -t "$work"
}

# need_from_conda PROGRAM PACKAGE Puts it at build/PROGRAM/bin/PROGRAM.
need_from_conda() {
  [[ -x build/$1/bin/$1 ]] ||
    micromamba create --yes --quiet --prefix "$PWD/build/$1" --override-channels -c conda-forge "$2"
}

build_wheel() {
  copy clients/python examples/python include
  quietly "$work/clients/python/native/build.sh" "$library"
  quietly "$python" -m build --wheel --no-isolation --outdir "$work" "$work/clients/python"
}

install_python() {
  build_wheel
  "$python" -m venv --system-site-packages --without-pip "$work/venv"
  python=$work/venv/bin/python
  quietly "$python" -m pip install --no-index "$work"/onceguard-*.whl
}

# install_python_with PACKAGE... From PyPI, and with none of Debian's.
install_python_with() {
  build_wheel
  "$python" -m venv "$work/venv"
  python=$work/venv/bin/python
  quietly "$python" -m pip install "$work"/onceguard-*.whl pytest pytest-xdist "$@"
}

# install_node [PACKAGE...]
install_node() {
  command -v npm >/dev/null || install_packages nodejs npm
  copy examples/node bench/clients 'tests/e2e/clients/*.js'
  quietly clients/js/native/build.sh "$library"
  quietly npm pack --pack-destination "$work" ./clients/js
  echo '{"type": "module"}' >"$work/package.json"
  quietly npm install --prefix "$work" --no-audit --no-fund "$work"/onceguard-client-*.tgz \
    pg@8.16.3 mysql2@3.15.3 "$@"
}

# install_java [FLAG...]
install_java() {
  copy clients/java examples/spring tests/java bench/clients include
  # The linters run without a built library.
  [[ $command == lint ]] || quietly "$work/clients/java/native/build.sh" "$library"
  maven -f "$work/clients/java" install "$@"
}

# test_spring [FLAG...]
test_spring() {
  maven -f "$work/examples/spring" package "$@"
  maven -f "$work/tests/java" package "$@"
  grep -o 'Tests run:.*' "$work/output" | tail -n 1
}

# These tests mostly wait, so more of them run than there are cores.
scenarios() {
  "$python" -m pytest -q -n "${JOBS:-$(($(nproc) + 2))}" --dist loadgroup "${ignored[@]}" \
    tests/e2e/clients "$@"
}

case $command in
test)
  need_packages test-clients
  install_python
  install_node
  install_java
  test_spring
  # These two are slow, and have other tests in the process. `only` runs them.
  scenarios -k 'not java-store and not asyncio-store' "${@:2}"
  ;;
only)
  need_packages test-clients
  case ${2:-} in
  python)
    install_python
    tests='python or asyncio or celery or fastapi'
    ;;
  node)
    install_node
    tests=node
    ;;
  java)
    install_java
    test_spring
    tests='java or spring'
    ;;
  cpp) tests=cpp ;;
  *) usage >&2 && exit 2 ;;
  esac
  [[ $2 == python ]] || ignored+=('--ignore-glob=*/test_python*.py')
  scenarios -k "($tests) and not all_languages" "${@:3}"
  ;;
brokers)
  need_packages test-clients
  install_python
  install_node bullmq@6.9.0 ioredis@6.2.0
  "$python" -m pytest -q tests/e2e/clients/test_broker_*.py "${@:2}"
  ;;
java-brokers)
  need_packages test-clients
  install_java
  copy tests/java-brokers
  flags=(${2:+"-Dspring-boot.version=$2"})
  [[ ${2:-} != 3.* ]] || flags+=(-Pboot-3)
  maven -f "$work/tests/java-brokers" test "${flags[@]}"
  grep -o 'Tests run:.*' "$work/output" | tail -n 1
  ;;
java-hosts)
  need_packages test-clients
  [[ -n ${ONCEGUARD_NEW_JAVA:-} ]] || need_from_conda java 'openjdk>=21'
  export ONCEGUARD_NEW_JAVA=${ONCEGUARD_NEW_JAVA:-$PWD/build/java/bin/java}
  install_java
  copy tests/java-hosts
  maven -f "$work/tests/java-hosts" package
  "$python" -m pytest -q tests/e2e/clients/java_hosts.py "${@:2}"
  ;;
kills)
  need_packages test-clients
  install_python
  install_node
  install_java -DskipTests
  maven -f "$work/tests/java" package -DskipTests
  PYTHONPATH=tests/e2e "$python" tests/e2e/clients/kills.py "${@:2}"
  ;;
workflows)
  need_packages test-clients
  need_from_conda temporal temporalio-cli
  install_python_with dbos==3.9.0 temporalio==1.38.0
  PATH=$PWD/build/temporal/bin:$PATH \
    "$python" -m pytest -q -n 2 tests/e2e/clients/test_workflows.py "${@:2}"
  ;;
git)
  need_packages build test-clients
  command -v npm >/dev/null || install_packages nodejs npm
  "$python" -m pytest -q tests/e2e/clients/git_installs.py "${@:2}"
  ;;
python-latest)
  need_packages test-clients
  install_python_with aiosqlite asyncpg 'celery[redis]' django djangorestframework eventlet fastapi \
    flask gevent gunicorn httpx mypy 'psycopg[binary]' pymysql 'sqlalchemy[asyncio]'
  "$python" -m pytest -q -n 2 --dist loadgroup tests/e2e/clients/test_{python*,broker_celery}.py "${@:2}"
  ;;
spring)
  need_packages test-clients
  install_java
  test_spring "-Dspring-boot.version=${2:?which version of Spring Boot?}"
  scenarios '--ignore-glob=*/test_python*.py' -k '(java or spring) and not all_languages'
  ;;
lint)
  need_packages test-clients
  node_modules/.bin/tsc -p clients/js/tsconfig.node.json
  strict=-Dmaven.compiler.failOnWarning=true
  install_java "$strict"
  maven -f "$work/clients/java" --non-recursive checkstyle:check
  maven -f "$work/examples/spring" compile "$strict"
  ;;
bench)
  need_packages test-clients
  install_python
  install_node ioredis@6.2.0
  install_java
  maven -f "$work/bench/clients/spring" package
  PYTHONPATH=tests/e2e "$python" bench/clients/main.py "${@:2}"
  ;;
bench-python)
  need_packages test-clients
  install_python_with aws-lambda-powertools boto3 'redis[hiredis]'
  PYTHONPATH=tests/e2e "$python" bench/clients/rivals.py "${@:2}"
  ;;
help | --help | -h) usage ;;
*)
  usage >&2
  exit 2
  ;;
esac
