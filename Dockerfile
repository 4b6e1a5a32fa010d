# The same images as `make image`. The default target is the manager; --target picks another.
FROM --platform=$BUILDPLATFORM golang:1.27 AS source
ARG TARGETARCH
ENV CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .

FROM source AS build-sentinel
RUN go -C cmd/sentinel build -ldflags='-s -w' -o /sentinel .

FROM source AS build-rebalancer
RUN go -C cmd/rebalancer build -ldflags='-s -w' -o /rebalancer .

FROM source AS build-manager
RUN go -C cmd build -ldflags='-s -w' -o /manager .

FROM scratch AS sentinel
COPY --from=build-sentinel /sentinel /sentinel
USER 65532:65532
ENTRYPOINT ["/sentinel"]

FROM scratch AS rebalancer
COPY --from=build-rebalancer /rebalancer /rebalancer
USER 65532:65532
ENTRYPOINT ["/rebalancer"]

FROM scratch AS manager
COPY --from=build-manager /manager /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
