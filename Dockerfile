# Any Debian image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# pip stays outside the environment that is shipped. It byte-compiles what it installs.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/jurat
WORKDIR /source
COPY requirements-image.txt .
RUN /opt/pip/bin/pip --python /opt/jurat/bin/python install -q --no-deps --require-hashes -r requirements-image.txt
COPY pyproject.toml README.md ./
COPY libs libs
COPY services services
RUN /opt/pip/bin/pip --python /opt/jurat/bin/python install -q --no-deps .
COPY deploy/compose/credentials.py /opt/jurat/compose/

FROM ${BASE}
# The official images ship the standard library uncompiled, and a service may not write to it.
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends bubblewrap ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && python3 -m compileall -q -x '/(tests?|site-packages)/' "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" \
    && mkdir /backups \
    && groupadd --gid 10001 jurat \
    && useradd --uid 10001 --gid 10001 --no-log-init --create-home jurat
COPY --from=build /opt/jurat /opt/jurat
ENV PATH=/opt/jurat/bin:$PATH JURAT_HOST=0.0.0.0 JURAT_OPS_PORT=9090
USER 10001:10001
WORKDIR /home/jurat
EXPOSE 8420 9090
ENTRYPOINT ["jurat"]
CMD ["--help"]
