# An x86_64 image of cudaprobe with cuBLAS, NVRTC and CUPTI, from the CUDA 12 tarball in dist/:
#
#   scripts/package.sh && docker build -t cudaprobe -f scripts/Dockerfile dist
#
# It does not start from NVIDIA's CUDA images, which refuse many drivers older than their own toolkit.
FROM condaforge/miniforge3 AS parts
# The last two hold the headers that a swept kernel may include.
RUN conda create --yes --override-channels --channel conda-forge --prefix /opt/cuda \
    cuda-version=12.9 libcublas cuda-nvrtc cuda-cupti cuda-cudart-dev cuda-crt-dev_linux-64
COPY cudaprobe-*-cuda12-x86_64.tar.gz /packages/
RUN mkdir /opt/cudaprobe && \
    tar -xf "$(ls -v /packages/* | tail -n 1)" --strip-components=1 -C /opt/cudaprobe

FROM ubuntu:24.04
COPY --from=parts /opt/cuda /opt/cuda
COPY --from=parts /opt/cudaprobe /usr/local
# The container runtime brings libcuda for "compute", and NVML for "utility".
ENV CUDA_HOME=/opt/cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT ["cudaprobe"]
CMD ["bench"]
