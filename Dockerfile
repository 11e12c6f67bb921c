FROM mambaorg/micromamba:2 AS build
USER root
COPY . /source
RUN /source/run install /opt/tarn

FROM debian:12-slim
COPY --from=build /opt/tarn /opt/tarn
RUN useradd --system tarn && install -d -o tarn -m 700 /data
USER tarn
ENV PATH=/opt/tarn/bin:$PATH TARN_DATA_DIR=/data
VOLUME /data
EXPOSE 9050 9060
ENTRYPOINT ["tarn", "serve", "--host", "0.0.0.0"]
