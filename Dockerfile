FROM python:3.11-slim AS build
ENV NUMBA_CACHE_DIR=/var/lib/widemargin/numba MPLCONFIGDIR=/var/lib/widemargin/matplotlib
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY migrations migrations
COPY solver solver
COPY widemargin widemargin
COPY client/widemargin_client/common client/widemargin_client/common
RUN pip install --quiet --constraint constraints.txt uv \
    && python -m venv /opt/widemargin \
    && uv build --quiet --wheel \
    && uv pip install --quiet --python /opt/widemargin --compile-bytecode \
        --constraint constraints.txt dist/*.whl
# The compiled loops fit the CPU that builds the image. Another kind compiles them at its start.
RUN /opt/widemargin/bin/python -I -c \
    "import matplotlib.font_manager, solver.train; solver.train.warm_up()" \
    && chmod -R a+rX /var/lib/widemargin

FROM python:3.11-slim
ENV PATH=/opt/widemargin/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/widemargin/numba MPLCONFIGDIR=/var/lib/widemargin/matplotlib
COPY --from=build /opt/widemargin /opt/widemargin
COPY --from=build --chown=65534:65534 /var/lib/widemargin /var/lib/widemargin
# Any user can run it: one who cannot write to the caches gets copies in the temporary folder.
RUN chmod 1777 /var/lib/widemargin
USER 65534:65534
WORKDIR /var/lib/widemargin
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["widemargin"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
