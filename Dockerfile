# docker build --target cpu -t condyle:cpu .
# docker build --target gpu -t condyle:gpu .
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/condyle
WORKDIR /source
COPY . .
RUN /opt/condyle/bin/pip install --no-cache-dir --constraint constraints.txt .

# The CUDA libraries come as wheels. The host gives only its driver.
FROM build AS build-gpu
RUN /opt/condyle/bin/pip install --no-cache-dir --constraint constraints.txt '.[gpu]'

FROM python:3.11-slim-bookworm AS runtime
RUN useradd --uid 10001 --user-group --no-create-home condyle \
    && install --directory --owner condyle --group condyle --mode 0700 /var/lib/condyle
# NumPy's OpenBLAS would start a thread for each of the host's CPUs, whatever the quota.
ENV PATH=/opt/condyle/bin:$PATH CONDYLE_DATA_DIR=/var/lib/condyle OPENBLAS_NUM_THREADS=1
USER 10001:10001
VOLUME /var/lib/condyle
EXPOSE 8000 8001 11112
ENTRYPOINT ["condyle"]
CMD ["serve"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/condyle /opt/condyle
ENV CONDYLE_ANALYSIS__DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=build /opt/condyle /opt/condyle
