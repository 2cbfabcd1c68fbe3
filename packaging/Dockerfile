# UNTESTED: this file has not been run on a container engine. docs/install.md has its commands.

FROM debian:12 AS build
WORKDIR /src
COPY . .
RUN ./run build && apt-get install -y --no-install-recommends dpkg-dev file \
 && cd build && cpack

FROM debian:12-slim
COPY --from=build /src/build/sluice_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/sluice_*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
 && useradd --system --uid 500 sluice && install -d -o sluice -m 700 /var/lib/sluice
USER 500
VOLUME /var/lib/sluice
# On this address the server starts only with credentials, or with --allow-unauthenticated.
ENV SLUICE_LISTEN=0.0.0.0:50051 STATE_DIRECTORY=/var/lib/sluice
EXPOSE 50051 8080
ENTRYPOINT ["sluiced"]
