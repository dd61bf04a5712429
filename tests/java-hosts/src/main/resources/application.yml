onceguard:
  store: redis

server.address: 127.0.0.1
spring:
  devtools:
    livereload.enabled: false
    restart.enabled: false
  data.redis:
    host: 127.0.0.1
    database: 3
    password: "ruoyi@123"
    timeout: 10s
    ssl.enabled: false
  datasource.dynamic:
    p6spy: true
    primary: master
    strict: true
    datasource.master:
      type: com.zaxxer.hikari.HikariDataSource
      driverClassName: com.mysql.cj.jdbc.Driver
      url: jdbc:mysql://127.0.0.1:${shop.database-port:1}/test?useSSL=true&serverTimezone=GMT%2B8
      username: ruoyi
      password: "ruoyi@123"
      lazy: true
