FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/assay/assay/internal/base/version.release=$VERSION" -o /assay ./cmd/assay

# Alpine rather than an empty image: start and stop commands, and the Kubernetes jobs, need a shell.
FROM alpine:3.22
RUN adduser -D -u 65532 assay
COPY --from=build /assay /usr/local/bin/assay
# Under --user there is no home folder in which to make a signing key.
ENV ASSAY_HOME=/tmp/assay
USER 65532
WORKDIR /home/assay
ENTRYPOINT ["/usr/local/bin/assay"]
