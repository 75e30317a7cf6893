# From the root of a checkout: docker build -f config/deploy/Dockerfile -t postern .
FROM node:24-slim AS build
WORKDIR /app
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/config /app/config
COPY --from=build /app/openapi /app/openapi
RUN install -d -o node -g node /var/lib/postern

# A postern.toml mounted here is read, and a SQLite store is kept beside it.
WORKDIR /var/lib/postern
USER node
ENV NODE_ENV=production POSTERN_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8080/_postern/health').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["node", "/app/dist/src/cli/main.js"]
CMD ["serve"]
