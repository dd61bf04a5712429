onceguard:
  store: datasource

server.address: 127.0.0.1
spring:
  datasource:
    url: jdbc:postgresql://127.0.0.1/postgres
    username: postgres
  messages:
    basename: i18n/messages
    fallback-to-system-locale: false
management.endpoints.web.exposure.include: health,metrics
orders.report-cron: 0 0 3 * * *
