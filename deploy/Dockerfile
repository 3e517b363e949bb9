# From the root of the repository: docker build -f deploy/Dockerfile -t meanfield .
# No step needs a shell, so the builder may be a bare Go toolchain (see deploy/builder).
ARG BUILDER=golang:1.26
FROM ${BUILDER} AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN ["go", "mod", "download"]
COPY . .
# nogpu leaves out the loader of the NVIDIA driver, which would need glibc.
RUN ["go", "build", "-tags=nogpu", "-trimpath", "-ldflags=-s -w", "-o", "/out/", "./cmd/...", "./deploy/enter"]

FROM scratch
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["coordinator", "--help"]
