openapi: 3.1.0
info:
  title: onceguard admin and claims listeners
  version: "1"
  description: Health, metrics, records and claims. The guides to both APIs are in reference/.
servers:
  - url: http://127.0.0.1:8081
    description: The admin listener. The claims listener has /healthz and /readyz too
security:
  - adminToken: []

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether the gateway is not shutting down
      security: []
      parameters:
        - name: store
          in: query
          description: If given, with any value or none, the store must be usable too
          allowEmptyValue: true
          schema: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics in Prometheus's text format
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /v1/status:
    get:
      operationId: status
      summary: What the console shows
      responses:
        "200":
          description: This gateway's counts since its start, and the store's health
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/endpoints:
    get:
      operationId: listEndpoints
      summary: The endpoints that this gateway has seen writes to, worst first
      responses:
        "200":
          description: Counted since the gateway's start, while `observe` was on
          content:
            application/json:
              schema:
                type: object
                required: [endpoints, other_requests]
                properties:
                  endpoints: {type: array, items: {$ref: "#/components/schemas/Endpoint"}}
                  other_requests: {type: integer, description: "Writes to addresses that the service does not have, or for which there was no room"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/NotObserving"}
  /v1/suggestion:
    get:
      operationId: suggestRoutes
      summary: What `onceguard suggest` prints
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [json, yaml], default: json}}
      responses:
        "200":
          description: A part of a config file. In YAML, comments give the evidence
          content:
            application/json:
              schema: {description: "`routes`, and `services` with theirs"}
            text/yaml:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/NotObserving"}
  /v1/held:
    get:
      operationId: watchHeldRecords
      summary: The unknown records that this gateway knows of. Asking keeps it looking for 10 s more
      parameters:
        - {name: version, in: query, description: The last answer's, schema: {type: string}}
      responses:
        "200":
          description: From memory, so it may be a few seconds behind the store
          content:
            application/json:
              schema:
                type: object
                required: [version, complete, full]
                properties:
                  version: {type: string}
                  records: {type: array, items: {$ref: "#/components/schemas/Record"}, description: Left out if the version is the given one}
                  complete: {type: boolean, description: The whole store has been searched}
                  full: {type: boolean, description: "It lists 10,000, and there may be more"}
                  error: {type: string, description: Why the list is out of date}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /v1/records:
    get:
      operationId: listRecords
      summary: One page of records, without their results
      parameters:
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: route, in: query, description: A route's or a group's name, schema: {type: string}}
        - {name: label, in: query, description: "A name and a value, as in order:A-1042", schema: {type: string}}
        - {name: call, in: query, description: "The id of a call with steps, or of one of its steps. Only that call and its steps are listed", schema: {$ref: "#/components/schemas/Id"}}
        - &cursor {name: cursor, in: query, description: The last page's `next`, schema: {type: string}}
        - name: limit
          in: query
          description: A page ends once it has this many records, and may have a few hundred more.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
      responses:
        "200":
          description: A page may be empty and still have a `next`.
          content:
            application/json:
              schema:
                type: object
                required: [records, next]
                properties:
                  records: {type: array, items: {$ref: "#/components/schemas/Record"}}
                  next: {type: [string, "null"]}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/StoreUnavailable"}
  /v1/lookup:
    post:
      operationId: lookUpRecord
      summary: The record of a route's or a group's key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                route: {type: string, description: Give either this or `group`.}
                group: {type: string}
                key: {$ref: "#/components/schemas/SourceValues"}
                caller: {$ref: "#/components/schemas/SourceValues"}
                reason: {$ref: "#/components/schemas/Reason"}
      responses:
        "200": {$ref: "#/components/responses/Record"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/StoreUnavailable"}
  /v1/records/{id}:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: showRecord
      summary: One record, with its result
      parameters:
        - {name: brief, in: query, description: "Leave the result out, and so write no audit entry", schema: {type: boolean}}
        - $ref: "#/components/parameters/Reason"
      responses:
        "200": {$ref: "#/components/responses/Record"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/StoreUnavailable"}
    delete:
      operationId: releaseRecord
      summary: Free the key, so that its work can run again
      parameters:
        - {name: force, in: query, description: Even if it is running, schema: {type: boolean}}
        - $ref: "#/components/parameters/Revision"
        - $ref: "#/components/parameters/Reason"
        - {name: decision_id, in: query, schema: {$ref: "#/components/schemas/DecisionId"}}
      responses: &changed
        "204": {description: Changed}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: "`in_flight` without force, `not_unknown`, or `changed` since the revision"
          content: &problem
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        "503": {$ref: "#/components/responses/StoreUnavailable"}
  /v1/records/{id}/done:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: markRecordDone
      summary: Record that unknown work did happen
      parameters: [$ref: "#/components/parameters/Revision"]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                answer: {$ref: "#/components/schemas/GivenAnswer"}
                result: {description: "Any JSON, for a record of the claims API"}
                result_hex: {type: string, description: The bytes of a library's result}
                keep_for: {$ref: "#/components/schemas/Duration", description: "Default: the window, or the rest of the hold if that is longer"}
                reason: {$ref: "#/components/schemas/Reason"}
      responses: *changed
  /v1/records/{id}/erase:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: eraseRecord
      summary: Drop the result and the labels. The key stays taken
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {reason: {$ref: "#/components/schemas/Reason"}}}
      responses: *changed
  /v1/resolve:
    post:
      operationId: resolveRecords
      summary: Resolve unknown records, and no others. Safe to repeat
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [decisions]
              properties:
                decisions: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Decision"}}
                reason: {$ref: "#/components/schemas/Reason"}
                decision_id: {$ref: "#/components/schemas/DecisionId"}
                dry_run: {type: boolean}
      responses:
        "200":
          description: One result for each decision, in order
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [id, status]
                      properties:
                        id: {$ref: "#/components/schemas/Id"}
                        status: {type: string, enum: [resolved, unchanged, failed], description: "`failed`: the store was unavailable"}
                        was: {type: string, enum: [free, running, done, unknown, unreadable]}
                        code: {type: string}
                        detail: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /v1/audit:
    get:
      operationId: readAudit
      summary: Who changed a record or read its answer, newest first
      parameters:
        - {name: record, in: query, schema: {$ref: "#/components/schemas/Id"}}
        - *cursor
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200":
          description: A page may be empty and still have a `next`.
          content:
            application/json:
              schema:
                type: object
                required: [entries, next]
                properties:
                  next: {type: [string, "null"]}
                  entries:
                    type: array
                    items:
                      type: object
                      required: [at, by, action, record, reason]
                      properties:
                        at: {type: string, format: date-time}
                        by: {type: string, description: "A token's name, `service`, or cli:USER@HOST"}
                        action: {type: string, description: "read, release, done or erase; with `_uncertain` if the store's reply was lost"}
                        record: {$ref: "#/components/schemas/Id"}
                        reason: {type: string}
                        decision_id: {$ref: "#/components/schemas/DecisionId"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/StoreUnavailable"}

  /v1/claims:
    post:
      operationId: claim
      summary: Ask for the right to run a key's work
      servers: &claimsListener [{url: "http://127.0.0.1:8082", description: The claims listener}]
      security: &claimsToken [claimsToken: []]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClaimRequest"}
      responses:
        "201":
          description: Run the work, renew meanwhile, and then complete, release or abandon it.
          content:
            application/json:
              schema:
                type: object
                required: [id, owner, attempt, attempt_id, lease_ms]
                properties:
                  id: {$ref: "#/components/schemas/Id"}
                  owner: {type: string}
                  attempt: {type: integer, description: One more for each takeover}
                  attempt_id: {$ref: "#/components/schemas/AttemptId"}
                  lease_ms: {type: integer}
                  step_key: {type: string, description: "Of a step: the same for all its attempts, for a provider's Idempotency-Key"}
        "200":
          description: The work is done.
          content:
            application/json:
              schema:
                type: object
                required: [id, state]
                properties:
                  id: {$ref: "#/components/schemas/Id"}
                  state: {type: string, enum: [done]}
                  result: {description: As it was given; null if there was none}
                  result_hex: {type: string, description: In place of a result that is not text}
                  result_kept: {type: boolean, description: "False if there was none, or it was erased or cannot be decrypted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409":
          description: "`in_flight`, with Retry-After, or `outcome_unknown`"
          content: *problem
        "422":
          description: "`key_reused`: the key has another fingerprint"
          content: *problem
        "503": {$ref: "#/components/responses/StoreUnavailable"}
  /v1/claims/renew:
    post:
      operationId: renewClaims
      summary: Start many leases again
      servers: *claimsListener
      security: *claimsToken
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [claims]
              properties:
                claims:
                  type: array
                  maxItems: 1000
                  items: {type: object, required: [id, owner], properties: {id: {type: string}, owner: {type: string}}}
      responses:
        "200":
          description: One status for each claim, in order
          content:
            application/json:
              schema:
                type: object
                required: [claims]
                properties:
                  claims:
                    type: array
                    items:
                      type: object
                      required: [id, status]
                      properties:
                        id: {type: string}
                        status: {type: string, enum: [renewed, not_owner, store_unavailable]}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/claims/endings:
    post:
      operationId: endClaims
      summary: End or withdraw many claims. Safe to repeat
      servers: *claimsListener
      security: *claimsToken
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [endings]
              properties:
                endings:
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    description: "`withdraw` takes `claim`. The others take `id` and `owner`"
                    required: [ending]
                    properties:
                      ending: {type: string, enum: [complete, release, abandon, not-started, withdraw]}
                      id: {$ref: "#/components/schemas/Id"}
                      owner: {type: string}
                      result: {description: "Any JSON of up to 1 MiB, which `complete` keeps"}
                      claim: {$ref: "#/components/schemas/ClaimRequest"}
      responses:
        "200":
          description: One status for each entry, in order. Send those with `store_unavailable` again
          content:
            application/json:
              schema:
                type: object
                required: [endings]
                properties:
                  endings:
                    type: array
                    items:
                      type: object
                      required: [status]
                      properties:
                        status: {type: string, enum: [ended, not_owner, store_unavailable, invalid]}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /v1/claims/{id}/renew:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: renewClaim
      summary: Start the lease again
      servers: *claimsListener
      security: *claimsToken
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses: &written
        "204": {description: Written}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/NotOwner"}
        "503": {$ref: "#/components/responses/StoreUnavailable"}
  /v1/claims/{id}/complete:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: completeClaim
      summary: The work happened, and the window starts. Safe to repeat
      servers: *claimsListener
      security: *claimsToken
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses:
        "204": {description: Written}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/NotOwner"}
        "413":
          description: "`too_large`: the result is over 1 MiB, and nothing was written"
          content: *problem
        "503": {$ref: "#/components/responses/StoreUnavailable"}
  /v1/claims/{id}/release:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: releaseClaim
      summary: The work had no effect, and the key is free
      servers: *claimsListener
      security: *claimsToken
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses: *written
  /v1/claims/{id}/abandon:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: abandonClaim
      summary: The work may have happened, and the record is unknown
      servers: *claimsListener
      security: *claimsToken
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses: *written
  /v1/claims/{id}/not-started:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: giveClaimBack
      summary: The work never began. The key is free or, after a takeover, unknown again
      servers: *claimsListener
      security: *claimsToken
      requestBody: {$ref: "#/components/requestBodies/Owner"}
      responses: *written
  /v1/claims/{id}/resolve:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: resolveClaim
      summary: Say what came of an attempt whose record is unknown
      servers: *claimsListener
      security: *claimsToken
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [attempt_id, effect]
              properties:
                attempt_id: {$ref: "#/components/schemas/AttemptId"}
                effect: {$ref: "#/components/schemas/Effect"}
                result: {description: Any JSON}
      responses:
        "204": {description: Changed}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {description: "`not_unknown`, or `changed`: the record is another attempt's", content: *problem}
        "503": {$ref: "#/components/responses/StoreUnavailable"}

components:
  securitySchemes:
    adminToken: {type: http, scheme: bearer, description: "admin.token, or one of admin.tokens with the role read or operate"}
    claimsToken: {type: http, scheme: bearer, description: "claims.token. A claims listener on a loopback address or a Unix socket may have none"}

  parameters:
    Id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    Reason: {name: reason, in: query, schema: {$ref: "#/components/schemas/Reason"}}
    Revision:
      name: revision
      in: query
      description: Change the record only if it is still at this revision.
      schema: {type: string}

  requestBodies:
    Owner:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [owner]
            properties:
              owner: {type: string}
              result: {description: Any JSON. Only `complete` keeps it.}

  responses:
    Text:
      description: Plain text
      content:
        text/plain:
          schema: {type: string}
    Record:
      description: The record
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Record"}
    BadRequest: {description: "`bad_request`, with the `field` at fault", content: *problem}
    Unauthorized: {description: "`unauthorized`", content: *problem}
    Forbidden: {description: "`forbidden`: the token may only read", content: *problem}
    NotFound: {description: "`not_found`: it never ran, was released, or expired", content: *problem}
    NotOwner: {description: "`not_owner`: the claim was taken over or has ended", content: *problem}
    NotObserving: {description: "`not_observing`: `observe` is off", content: *problem}
    StoreUnavailable: {description: "`store_unavailable`", content: *problem}

  schemas:
    Id: {type: string, pattern: "^[^:]+:[0-9a-f]{32}$"}
    State: {type: string, enum: [running, done, unknown, unreadable]}
    Duration: {type: string, description: At least 1s unless it is a wait, pattern: "^[0-9]+(ms|s|m|h|d)$"}
    AttemptId: {type: string, pattern: "^[0-9a-f]{32}$"}
    Reason: {type: string, maxLength: 1000, description: For the audit trail}
    DecisionId: {type: string, maxLength: 64, description: "Your own name for a change. It is copied to the audit trail, where you can look for it if the answer is lost"}
    Effect: {type: string, enum: [done, none], description: "`none`: the attempt had no effect, and never will"}
    Labels:
      description: Up to 8, named with 1 to 32 of a-z, 0-9 and _. Values are cut at 128 bytes. Null if they cannot be decrypted
      type: [object, "null"]
      additionalProperties: {type: string}
    GivenAnswer:
      description: What a route replays from now on. A route without `on_duplicate` replay refuses it
      type: object
      anyOf: [{required: [status]}, {required: [grpc]}, {required: [tool_result]}]
      properties:
        grpc: {$ref: "#/components/schemas/GrpcAnswer"}
        tool_result: {description: An MCP tool's result or its text, type: [object, string]}
        trailers: {description: As the headers}
        status: {type: integer, minimum: 200, maximum: 599}
        headers: {description: "An object of values or lists of them; or pairs, as a record shows them"}
        body: {type: string}
        body_hex: {type: string}
    GrpcAnswer:
      type: object
      properties:
        status: {type: [string, integer], description: "OK, by default, or another gRPC status"}
        message: {type: string}
        reply_hex: {description: Each message of the reply, type: [string, array], items: {type: string}}
    Decision:
      type: object
      required: [id, effect]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        effect: {$ref: "#/components/schemas/Effect"}
        answer: {$ref: "#/components/schemas/GivenAnswer"}
        result: {description: Any JSON}
        result_hex: {type: string}
        keep_for: {$ref: "#/components/schemas/Duration"}
        revision: {type: string, description: Only if the record is still at this revision}
        attempt_id: {$ref: "#/components/schemas/AttemptId", description: Only if the record is still this attempt's}
    SourceValues:
      description: The value of each source, in the route's order
      type: [string, integer, array]
      items: {type: [string, integer]}
    ClaimRequest:
      type: object
      required: [group, key]
      properties:
        group: {type: string, minLength: 1, maxLength: 255}
        key: {type: [string, integer], minLength: 1, maxLength: 255}
        former_groups: {type: array, maxItems: 8, items: {type: string, minLength: 1, maxLength: 255}, description: Names that the group had before. Their records stop this claim too}
        nonce: {type: string, pattern: "^[0-9a-fA-F]{32}$", description: "Random, and new for each request. It lets the claim be withdrawn"}
        lease: {$ref: "#/components/schemas/Duration", default: 10s}
        window: {$ref: "#/components/schemas/Duration", default: 24h}
        hold_for: {$ref: "#/components/schemas/Duration", description: "Default: the window, and at least 24h"}
        fingerprint: {type: string, description: The same key with another one is refused.}
        on_unknown: {type: string, enum: [retry, hold, ask, callback], default: hold}
        steps: {type: boolean, description: "Every effect of this work is in a step, so it takes over a held call that had steps too"}
        step: {type: string, minLength: 1, maxLength: 128, description: Claims this step of the call that the other fields name}
        wait: {$ref: "#/components/schemas/Duration", default: 0s, description: "For running work, up to 5m"}
        labels: {$ref: "#/components/schemas/Labels"}
    Record:
      type: object
      required: [id, state, route, revision, expires_in_ms]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        state: {$ref: "#/components/schemas/State"}
        route: {type: string, description: "The route or group, or the id's slug if this gateway does not know it"}
        revision: {type: string, description: Changes with the attempt and the state}
        expires_in_ms: {type: integer}
        attempt: {type: integer}
        written_at: {type: string, format: date-time}
        attempt_id: {$ref: "#/components/schemas/AttemptId"}
        window_ms: {type: integer}
        labels: {$ref: "#/components/schemas/Labels"}
        asks: {type: boolean, description: It was claimed under `on_unknown` ask}
        has_steps: {type: boolean, description: "A running or held call with steps, which its next retry resumes"}
        no_result: {type: string, enum: [not_kept, erased, undecryptable], description: Why a done record has nothing to replay}
        result_size: {type: integer}
        result: {description: The result of a claim or a guard}
        result_hex: {type: string, description: In place of a result that is not text}
        answer:
          description: The stored answer of a route
          type: object
          required: [status, headers]
          properties:
            status: {type: integer}
            headers: {type: array, items: {type: array, items: {type: string}}}
            body: {type: string}
            body_hex: {type: string, description: In place of a body that is not text}
            trailers: {type: array, items: {type: array, items: {type: string}}}
        grpc: {$ref: "#/components/schemas/GrpcAnswer"}
        tool_result: {description: The MCP tool's result that the answer holds, type: object}
    Problem:
      description: RFC 9457
      type: object
      required: [status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string}
        detail: {type: string}
        field: {type: string}
        step_key: {type: string, description: "Of a step: the same for all its attempts, for a provider's Idempotency-Key"}
        attempt_id: {$ref: "#/components/schemas/AttemptId", description: Of an unknown record that can be asked about}
        labels: {$ref: "#/components/schemas/Labels"}
        reason: {type: string, description: "Of a claim: why the store is unavailable"}
        retryable: {type: boolean, description: "Of a claim: whether asking again, unattended, is safe and may succeed"}
        id: {$ref: "#/components/schemas/Id"}
    Endpoint:
      description: reference/observing.md says what each count means
      type: object
      required: [endpoint, route, requests, compared, repeats, varying, unclear, suggestion]
      properties:
        endpoint: {type: string, description: "Such as POST /orders/{id}/pay"}
        service: {type: string}
        route: {type: [string, "null"]}
        requests: {type: integer}
        compared: {type: integer}
        repeats: {type: integer}
        same_key: {type: integer}
        stopped: {type: integer}
        refused: {type: integer}
        answered_alike: {type: integer}
        after_failure: {type: integer}
        let_through: {type: integer}
        answers_differ: {type: boolean}
        gap_ms:
          type: [object, "null"]
          properties: {median: {type: integer}, longest: {type: integer}}
        varying: {type: array, items: {type: string}}
        unclear_repeats: {type: integer}
        unclear: {type: array, items: {type: string}}
        key_reused: {type: integer}
        keys: {type: object, additionalProperties: {type: integer}}
        credentials: {type: object, additionalProperties: {type: integer}}
        clients:
          type: object
          additionalProperties:
            type: object
            properties: {requests: {type: integer}, with_key: {type: integer}}
        suggestion: {type: [string, "null"], description: "Items of `routes`, in YAML"}
    Status:
      type: object
      required: [version, now, draining, token, store, claims_running, leases_lost, records, routes, groups]
      properties:
        version: {type: string}
        now: {type: string, format: date-time, description: By the gateway's clock}
        draining: {type: boolean}
        token:
          description: The caller's
          type: object
          required: [name, role]
          properties:
            name: {type: string}
            role: {type: string, enum: [read, operate]}
        store:
          type: object
          required: [url, up, takes_writes, full, latency_us, errors]
          properties:
            url: {type: string, description: Without its password}
            up: {type: boolean, description: It answered a read}
            takes_writes: {type: boolean, description: "It took a new key, which lasts a second"}
            full: {type: boolean, description: It refused that key for lack of room}
            emptied_at: {type: string, format: date-time, description: When it was found to have lost its records}
            latency_us: {type: integer}
            errors: {type: integer}
            error: {type: string}
        claims_running: {type: integer}
        leases_lost: {type: integer}
        records:
          description: By state, at the last scan; null until one has ended
          type: [object, "null"]
          additionalProperties: {type: integer}
        routes: {type: array, items: {$ref: "#/components/schemas/Counts"}}
        groups: {type: array, items: {$ref: "#/components/schemas/Counts"}}
    Counts:
      type: object
      required: [name, outcomes, not_enforced]
      properties:
        name: {type: string}
        mode: {type: string, enum: [debounce, replay, business, token, form, webhook]}
        labels: {type: array, items: {type: string}, description: The names of a route's labels}
        replays: {type: boolean, description: Whether a route's duplicates get the stored answer}
        outcomes: {type: object, additionalProperties: {type: integer}}
        not_enforced: {type: object, additionalProperties: {type: integer}}
