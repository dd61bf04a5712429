openapi: 3.0.1
info:
  title: OpenAPI definition
  version: v0
servers:
- url: http://127.0.0.1:18431/shop
  description: Generated server url
paths:
  /refunds/:
    post:
      tags:
      - shop
      operationId: refund
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Order"
        required: true
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: object
                additionalProperties:
                  type: object
  /orders:
    post:
      tags:
      - shop
      summary: "下单: \"now\""
      description: |-
        Makes an order.
        A long text # with: signs that YAML minds, and that goes on for well over eighty characters, so that it is folded. 🙂
      operationId: order
      parameters:
      - name: Idempotency-Key
        in: header
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Order"
        required: true
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: object
                additionalProperties:
                  type: object
  /orders/{orderId}/pay:
    post:
      tags:
      - shop
      operationId: pay
      parameters:
      - name: orderId
        in: path
        required: true
        schema:
          type: integer
          format: int64
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: object
                additionalProperties:
                  type: object
  /orders/{id}:
    post:
      tags:
      - shop
      operationId: amend
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Order"
        required: true
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: object
                additionalProperties:
                  type: object
    delete:
      tags:
      - shop
      operationId: delete
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        "200":
          description: OK
  /orders/search:
    post:
      tags:
      - shop
      operationId: search
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Order"
        required: true
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: array
                items:
                  $ref: "#/components/schemas/Order"
  /orders/import:
    post:
      tags:
      - shop
      operationId: load
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Order"
        required: true
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: object
                additionalProperties:
                  type: object
  /files/{name}.{extension}:
    post:
      tags:
      - shop
      operationId: upload
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: extension
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          multipart/form-data:
            schema:
              required:
              - file
              type: object
              properties:
                file:
                  type: string
                  format: binary
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
  /checkout:
    post:
      tags:
      - shop
      operationId: checkout
      parameters:
      - name: order
        in: query
        required: true
        schema:
          $ref: "#/components/schemas/Order"
      responses:
        "200":
          description: OK
          content:
            text/html:
              schema:
                type: string
  /archive/{rest}:
    post:
      tags:
      - shop
      operationId: archive
      parameters:
      - name: rest
        in: path
        required: true
        schema:
          type: string
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
  /runs:
    get:
      tags:
      - shop
      operationId: runs
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: integer
                format: int32
  /legacy.do:
    get:
      tags:
      - shop
      operationId: legacy
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
    put:
      tags:
      - shop
      operationId: legacy_2
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
    post:
      tags:
      - shop
      operationId: legacy_1
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
    delete:
      tags:
      - shop
      operationId: legacy_3
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
    options:
      tags:
      - shop
      operationId: legacy_6
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
    head:
      tags:
      - shop
      operationId: legacy_5
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
    patch:
      tags:
      - shop
      operationId: legacy_4
      responses:
        "200":
          description: OK
          content:
            '*/*':
              schema:
                type: string
components:
  schemas:
    Order:
      type: object
      properties:
        sku:
          type: string
        count:
          type: integer
          format: int32
        sentAt:
          type: integer
          format: int64
        extras:
          type: array
          items:
            $ref: "#/components/schemas/Order"
