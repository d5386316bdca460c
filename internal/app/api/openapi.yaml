openapi: 3.0.3
info:
  title: capwatch API
  version: "1"
  description: >-
    Who may be sent marketing, the brake, the report, alerts and mutes. Keys are only ever added, and lists are never null.
    A token is needed whenever CAPWATCH_API_TOKEN or CAPWATCH_BUSINESS_TOKENS_FILE is set. A business's token sees
    that business alone. A query key that is not listed here, or is given twice, is refused.
security:
  - token: []
  - {}
paths:
  /v1/check:
    post:
      operationId: check
      summary: Judge a planned message for one or many recipients.
      description: With an accounts file it needs a business, from the token, the body or the query.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [recipients]
              properties:
                recipients:
                  description: Phones in any spelling, or business-scoped user ids. At most CAPWATCH_API_MAX_RECIPIENTS.
                  type: array
                  items: {type: string}
                  example: ["+919812345678"]
                at: {type: string, format: date-time, description: "When it will be sent; by default, now. A past time is judged from the facts up to then."}
                segment: {type: string, description: "Of all these recipients. By default the segment list's, or that of each one's last message."}
                max_risk: {type: number, minimum: 0, maximum: 1, description: "Above this, send becomes wait, with the rule risky."}
                business: {type: string, description: As the query key.}
                account: {type: string, description: Stands for its business.}
                template: {type: string, description: Flags people for whom this template has just failed.}
                category:
                  type: string
                  enum: [marketing, utility, authentication]
                  description: By default Meta's word on the template if all its translations and accounts agree, or else marketing.
      responses:
        "200":
          description: One result for each recipient, in the order asked.
          content:
            application/json:
              schema:
                type: object
                required: [recipients, summary]
                properties:
                  recipients: {type: array, items: {$ref: "#/components/schemas/Result"}}
                  summary: {$ref: "#/components/schemas/Summary"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/report:
    get:
      operationId: report
      summary: The counts and alerts of a period.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
        - $ref: "#/components/parameters/Campaign"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
      responses:
        "200":
          description: What `capwatch report --format json` prints.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/alerts:
    get:
      operationId: alerts
      summary: The alerts that were open in a period, newest first.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
        - $ref: "#/components/parameters/Campaign"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - {name: state, in: query, schema: {type: string, enum: [firing, resolved]}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before. Repeat the other parameters.}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [alerts, next_cursor]
                properties:
                  alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
                  next_cursor: {type: string, nullable: true, description: Null on the last page.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/alerts/{id}:
    get:
      operationId: alert
      summary: One alert, with its timeline.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The alert.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Alert"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/alerts/{id}/ack:
    post:
      operationId: acknowledge
      summary: Say in the timeline that somebody has it in hand.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                note: {type: string, maxLength: 512, example: paused it}
      responses:
        "200":
          description: The alert.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Alert"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/mutes:
    get:
      operationId: mutes
      summary: The mutes in force, apart from those of the rules file.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [mutes]
                properties:
                  mutes: {type: array, items: {$ref: "#/components/schemas/Mute"}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Outage"}
    post:
      operationId: mute
      summary: Hide some traffic from the detector, within seconds.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                account: {type: string, description: "A business must give one of its own."}
                template: {type: string}
                campaign: {type: string, example: load_test}
                rule: {type: string, description: "By default, all that can be muted."}
                alert_id: {type: string, description: Stands for the names of what that alert is about.}
                until: {type: string, format: date-time, description: "Within 30 days. By default, in 24 hours."}
                note: {type: string, maxLength: 512}
      responses:
        "200":
          description: The new mute.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Mute"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/mutes/{id}:
    delete:
      operationId: unmute
      summary: End a mute now.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The mute that has ended.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Mute"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Outage"}
  /v1/brake:
    get:
      operationId: brake
      summary: Whether a send that is under way should go on.
      description: It needs a campaign, a template or an account. If it cannot see current traffic it answers 503, never go.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
        - {name: campaign, in: query, schema: {type: string}, example: flash_sale}
        - {name: template, in: query, schema: {type: string}}
      responses:
        "200":
          description: The advice. Traffic that capwatch has not seen gets go.
          content:
            application/json:
              schema:
                type: object
                required: [advice, reason, alert_id]
                properties:
                  advice: {type: string, enum: [go, slow, stop]}
                  reason: {type: string}
                  alert_id: {type: string, nullable: true, description: Null until an alert has fired.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Outage"}
  /openapi.yaml:
    get:
      operationId: specification
      summary: This file.
      parameters:
        - $ref: "#/components/parameters/Business"
        - $ref: "#/components/parameters/Account"
      responses:
        "200":
          description: This file.
          content:
            application/yaml: {}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Business: {name: business, in: query, schema: {type: string, minLength: 1}, description: "One business of the accounts file. By default the token's, or all."}
    Account: {name: account, in: query, schema: {type: string, minLength: 1}, description: One WhatsApp Business Account.}
    Campaign: {name: campaign, in: query, schema: {type: string, minLength: 1}, description: "One campaign. A report needs its business too, if several have one of that name."}
    From: {name: from, in: query, schema: {type: string, format: date-time}, description: "By default, 7 days before the end."}
    To: {name: to, in: query, schema: {type: string, format: date-time}, description: "Not included. By default, now."}
  responses:
    BadRequest:
      description: The request cannot be read, or names no business where it must.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NoToken:
      description: The token is missing or wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: The token is for another business; or no token is set, and the Host header is not a loopback address; or a page of another site has posted.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: There is no such alert or mute, or it is another business's.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooMany:
      description: There are too many recipients.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Outage:
      description: Too many requests are in flight, or ClickHouse could not be read. No verdict is given.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Result:
      type: object
      required: [recipient, verdict, reason, until, rule, risk, risk_reason, engagement, duplicate, template_failed_at]
      properties:
        recipient: {type: string, description: As typed.}
        verdict: {type: string, enum: [send, wait, never, invalid]}
        reason: {type: string, description: For a person. A program should read rule.}
        until: {type: string, format: date-time, nullable: true, description: When a wait ends. Null for the rule risky.}
        rule: {type: string, enum: [not_marketing, opted_out, us_number, unreachable, service_window, holdout, capped, own_limit, risky, clear, invalid]}
        risk: {type: number, minimum: 0, maximum: 1, nullable: true, description: "The chance that Meta caps the message. Null for an invalid recipient, and with the caveat no_risk or no_history."}
        risk_reason: {type: string, description: "The main reason for the risk, for a person."}
        engagement: {type: number, minimum: 0, maximum: 1}
        duplicate: {type: boolean, description: An earlier recipient is the same person.}
        template_failed_at: {type: string, format: date-time, nullable: true}
    Summary:
      type: object
      required: [caveats, at, category, total, send, wait, never, invalid, duplicates, template_failed, rules, max_risk, expected_rate, expected_range, no_history, segments, cuts]
      properties:
        caveats: {type: array, items: {$ref: "#/components/schemas/Caveat"}}
        business: {type: string, description: Absent with no accounts file.}
        at: {type: string, format: date-time}
        category: {type: string}
        total: {type: integer}
        send: {type: integer}
        wait: {type: integer}
        never: {type: integer}
        invalid: {type: integer}
        duplicates: {type: integer}
        template_failed: {type: integer}
        rules: {type: object, additionalProperties: {type: integer}}
        max_risk: {type: number, nullable: true}
        expected_range: {type: array, nullable: true, minItems: 2, maxItems: 2, items: {type: number}, description: Holds the rate on about eight days in ten.}
        no_history: {type: integer, description: People to send to who have had no marketing that passed or was capped.}
        segments:
          type: array
          description: Of the people to send to, largest first. Empty where expected_rate is null.
          items:
            type: object
            properties:
              name: {type: string}
              send: {type: integer}
              expected_rate: {type: number}
        cuts:
          type: array
          description: What each tenth of max_risk would do to the people to send to, mildest first.
          items:
            type: object
            properties:
              max_risk: {type: number}
              left_out: {type: integer}
              caps_avoided: {type: integer}
              deliveries_lost: {type: integer}
              rate: {type: number, description: Of the rest.}
        expected_rate:
          type: number
          nullable: true
          description: >-
            The share of those sent that history says will be capped. Null for one recipient, or with no history.
            With the caveat failures_without_code it is a floor, and null rather than zero.
    Caveat:
      type: object
      description: Something that was not understood or is not known, which limits what the rest of the answer shows.
      required: [kind, count, text]
      properties:
        kind:
          type: string
          description: >-
            In a report, failures_without_code, unknown_status, still_counting or too_many_labels. In a check,
            no_history, unsure_send, little_history, no_risk or failures_without_code. More may be added.
        count: {type: integer}
        text: {type: string, description: For a person.}
    Report:
      type: object
      required: [caveats, from, to, totals, awaiting, by, alerts]
      properties:
        caveats: {type: array, items: {$ref: "#/components/schemas/Caveat"}}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        business: {type: string, description: Only if the report is of one.}
        account: {type: string, description: Only if the report is of one.}
        campaign: {type: string, description: Only if the report is of one.}
        totals: {$ref: "#/components/schemas/Counts"}
        awaiting: {type: integer, description: Send records with no status yet.}
        held: {type: integer, description: Those of them that Meta holds for pacing.}
        by:
          type: object
          description: By template, campaign, segment, category, journey, country, number, account, business and error_code.
          additionalProperties: {type: array, items: {$ref: "#/components/schemas/Row"}}
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
    Counts:
      type: object
      required: [attempted, delivered, read, failed, capped]
      properties:
        attempted: {type: integer}
        delivered: {type: integer}
        read: {type: integer}
        failed: {type: integer}
        capped: {type: integer}
    Row:
      type: object
      required: [name, attempted, delivered, read, failed, capped]
      properties:
        name: {type: string}
        business: {type: string, description: "In a report of all clients, whose template, campaign, segment or journey it is."}
        attempted: {type: integer}
        delivered: {type: integer}
        read: {type: integer}
        failed: {type: integer}
        capped: {type: integer}
        failures_without_code: {type: integer, description: "Failures whose reason could not be read. With any, capped is a floor. Absent if none."}
        class: {type: string, description: Of an error code.}
        meaning: {type: string, description: Of an error code.}
    Alert:
      type: object
      required: [id, rule, state, severity, account, scope, name, fired_at, resolved_at, attempted, capped, expected_rate, cause, action, text]
      properties:
        id: {type: string}
        rule: {type: string}
        state: {type: string, enum: [firing, resolved]}
        severity: {type: string, enum: [critical, warning]}
        account: {type: string, description: Empty in a platform alert.}
        business: {type: string, description: Empty with no accounts file.}
        scope: {type: string, enum: [campaign, template, number, account, platform]}
        name: {type: string}
        template: {type: string}
        since: {type: string, format: date-time}
        fired_at: {type: string, format: date-time}
        last_bad_at: {type: string, format: date-time}
        resolved_at: {type: string, format: date-time, nullable: true}
        resolution: {type: string}
        attempted: {type: integer}
        capped: {type: integer}
        failed: {type: integer}
        expected_rate: {type: number}
        sending: {type: boolean}
        historical: {type: boolean}
        part_of: {type: string, nullable: true, description: 'The id of a wider incident. A page is a critical, firing alert with none.'}
        labels: {type: object, additionalProperties: {type: string}, description: "The account's, from the accounts file. Absent if it has none."}
        affects:
          type: array
          items:
            type: object
            properties:
              rule: {type: string}
              scope: {type: string}
              name: {type: string}
        cause: {type: string}
        cause_kind: {$ref: "#/components/schemas/CauseKind"}
        first_cause_kind: {$ref: "#/components/schemas/CauseKind"}
        action: {type: string}
        text: {type: string}
        dashboard_url: {type: string}
        runbook_url: {type: string}
        console_url: {type: string}
        timeline:
          description: Only where one alert is asked for. Oldest first.
          type: array
          items:
            type: object
            required: [time, event, detail]
            properties:
              time: {type: string, format: date-time}
              event: {type: string, enum: [fired, escalated, reopened, cause, joined, acknowledged, muted, unmuted, resolved]}
              detail: {type: string}
    CauseKind: {type: string, enum: [audience, template, category, retries, repeats, account, platform, other, undecided]}
    Mute:
      type: object
      description: An empty name or rule matches any.
      required: [id, account, template, campaign, rule, since, until, note]
      properties:
        id: {type: string}
        account: {type: string}
        template: {type: string}
        campaign: {type: string}
        rule: {type: string}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        note: {type: string}
