# Postern on PostgreSQL, with the postern.toml and policy.toml that `postern init` wrote in CONFIG_DIR:
#   CONFIG_DIR=$PWD AGENT_URL=http://agent:3300 DB_PASSWORD=… docker compose -f config/deploy/compose.yaml up
services:
  postern:
    build:
      context: ../..
      dockerfile: config/deploy/Dockerfile
    command: [serve, --config, /etc/postern/postern.toml]
    environment:
      POSTERN_UPSTREAM: ${AGENT_URL:?the URL of the agent}
      POSTERN_STORE: postgres://postern@postgres/postern
      PGPASSWORD: ${DB_PASSWORD:?a password for the database}
    volumes:
      - ${CONFIG_DIR:?the folder that holds postern.toml}:/etc/postern:ro
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    # Longer than shutdown_grace_ms.
    stop_grace_period: 15s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: postern
      POSTGRES_PASSWORD: ${DB_PASSWORD:?a password for the database}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postern]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
