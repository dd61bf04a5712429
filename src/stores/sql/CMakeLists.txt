# What the SQLite, PostgreSQL and MySQL stores share. It needs no database client.
onceguard_layer(stores_sql PUBLIC onceguard_stores PRIVATE onceguard_net)
