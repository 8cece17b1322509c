# A CUDA server for the add-on. UNBUILT: this file has never been built, nor run on a card.
#
#   docker build --file Containerfile --tag shapekin .
#   docker run --gpus all --hostname NAME --publish 5577:5577 --volume shapekin:/data shapekin
#
# NAME is how other machines reach this one. It goes into the connection string that the server
# prints, so whoever can read the container's log can use the server.
FROM docker.io/library/python:3.13-slim

# Triton compiles a small C module on first use. The image has Python.h already.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

# torch's wheels for Linux bring CUDA's libraries and Triton. The host supplies the driver.
COPY pyproject.toml README.md /source/
COPY server /source/server
COPY training /source/training
RUN pip install --no-cache-dir /source && rm -rf /source

# Libraries, keys and compiled kernels outlive the container in /data.
RUN useradd --create-home --home-dir /data shapekin
USER shapekin
ENV SHAPEKIN_HOME=/data/shapekin \
    NUMBA_CACHE_DIR=/data/numba \
    TRITON_CACHE_DIR=/data/triton \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
VOLUME /data
EXPOSE 5577

ENTRYPOINT ["shapekin"]
CMD ["serve", "--host", "0.0.0.0", "--port", "5577"]
