# Check a change with `onceguard check /etc/onceguard/onceguard.yaml`, and apply it with
# `systemctl reload onceguard`. Put secrets in /etc/onceguard/environment, readable by root alone,
# and write them here as variables.
listen: 127.0.0.1:8080
upstream: http://127.0.0.1:9000
store: sqlite:/var/lib/onceguard/onceguard.db
routes:
  # Replays the answer to any POST, PUT, PATCH or DELETE that repeats an Idempotency-Key.
  - {match: /**, name: api, mode: replay}
