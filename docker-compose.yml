name: widemargin

x-widemargin: &widemargin
  build: .
  init: true
  # Any WIDEMARGIN_* setting can go in this file.
  env_file:
    - path: .env
      required: false
  environment:
    WIDEMARGIN_DATABASE_URL: postgresql://widemargin@database:5432/widemargin
    WIDEMARGIN_API_KEY: ${WIDEMARGIN_API_KEY:-}
    PGPASSWORD: &password ${POSTGRES_PASSWORD:-widemargin}
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: widemargin
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, widemargin]
      interval: 2s
      retries: 30

  migrate:
    <<: *widemargin
    command: [migrate, --first-key]
    healthcheck:
      disable: true
    depends_on:
      database:
        condition: service_healthy

  api:
    <<: *widemargin
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    restart: unless-stopped
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *widemargin
    command: [worker]
    restart: unless-stopped
    healthcheck:
      disable: true

volumes:
  database:
