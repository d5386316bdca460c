FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN --mount=type=cache,target=/go/pkg/mod go mod download
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/ ./cmd/ingest ./cmd/aggregate ./cmd/receive ./cmd/capwatch

# Not scratch or Alpine: capwatch can load ClickHouse as a library, so it links glibc.
FROM debian:trixie-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# For health checks. BusyBox acts as the tool that it is named after.
COPY --from=busybox:1.37-musl /bin/busybox /usr/local/bin/wget
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
CMD ["capwatch", "--help"]
