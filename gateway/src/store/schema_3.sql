-- One record for each call takes the place of requests, runs and a grant's first call.
CREATE TABLE calls (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE pause (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
ALTER TABLE run_outputs RENAME TO outputs;

-- The dropped tables hold inputs, which must not linger in free pages.
PRAGMA secure_delete = ON;

-- Each ask of a request becomes a call. An approval kept no input, so it still buys one later call.
-- So does the first call of a grant, which holds that call to its fingerprint.
INSERT INTO calls
WITH asks AS (
    SELECT
        'run_' || substr(requests.key, 6) || '_' || ask.key AS id,
        requests.record AS request,
        requests.record ->> 'state' AS state,
        ask.key AS position,
        ask.value AS ask,
        (
            SELECT record FROM grants
            WHERE record ->> 'request' = requests.key
                AND record ->> '$.subject.capability' = ask.value ->> '$.subject.capability'
        ) AS given
    FROM requests, json_each(requests.record, '$.asks') AS ask
)
SELECT id, json_object(
    'id', id,
    'agent', request ->> 'agent',
    'subject', ask -> 'subject',
    'order', row_number() OVER (ORDER BY request ->> 'created_at', request ->> 'id', position),
    'state', json(CASE
        WHEN state = 'pending' THEN '"waiting"'
        WHEN state = 'denied' THEN json_object('denied', json_object('reason', request -> 'reason'))
        WHEN state = 'expired' THEN json_object('expired', json_object('reason', coalesce(request ->> 'reason', '')))
        WHEN ask ->> 'approval' IS NOT NULL THEN '"allowed"'
        ELSE '"spent"'
    END),
    'created_at', request ->> 'created_at',
    'changed_at', request ->> 'changed_at',
    'expires_at', request ->> 'expires_at',
    'input_digest', ask ->> 'input_digest',
    'in_background', json('false'),
    'request', request ->> 'id',
    'purpose', request -> 'purpose',
    'requested_window', request -> 'requested_window',
    'constraint', ask -> 'constraint',
    'card', json(iif(ask ->> 'card' IS NOT NULL, json_object('input', ask -> '$.card.input', 'preview', ask -> '$.card.preview'), NULL)),
    'revision', iif(position = 0, request ->> 'revision', 0),
    'fingerprint', iif(ask ->> '$.card.preview.Ok' IS NOT NULL, ask ->> '$.card.fingerprint', ask ->> '$.approval.fingerprint'),
    'decision', json(iif(state IN ('approved', 'denied'), json_object(
        'at', request ->> 'changed_at',
        'constraint', ask -> '$.approval.constraint',
        'grant', given ->> 'id'
    ), NULL)),
    'delivered', json('false'),
    'hold', iif(state = 'denied', 'denied', NULL)
)
FROM asks;

INSERT INTO calls
SELECT 'run_' || substr(key, 7), json_object(
    'id', 'run_' || substr(key, 7),
    'agent', record ->> 'agent',
    'subject', record -> 'subject',
    'order', 0,
    'state', 'allowed',
    'created_at', record ->> 'granted_at',
    'changed_at', record ->> 'granted_at',
    'expires_at', record ->> 'expires_at',
    'input_digest', record ->> '$.first_call[0]',
    'in_background', json('false'),
    'request', record ->> 'request',
    'constraint', record -> 'asked',
    'revision', 0,
    'fingerprint', record ->> '$.first_call[1]',
    'decision', json_object('at', record ->> 'granted_at', 'constraint', record -> 'constraint', 'grant', key),
    'delivered', json('false')
)
FROM grants WHERE record ->> 'first_call' IS NOT NULL;

-- A run did not store its verb or provenance. Only a card shows them, and these have none.
INSERT INTO calls
SELECT key, json_object(
    'id', key,
    'agent', record ->> 'agent',
    'subject', json_object('capability', record ->> 'capability', 'verb', 'execute', 'provenance', 'first-party'),
    'order', 0,
    'state', json(iif(record ->> 'end' IS NULL, '"running"', json_object('ended', json_remove(record -> 'end', '$.at')))),
    'created_at', record ->> 'started_at',
    'changed_at', coalesce(record ->> '$.end.at', record ->> 'started_at'),
    'expires_at', coalesce(strftime('%Y-%m-%dT%H:%M:%fZ', record ->> '$.end.at', '+1 day'), '9999-01-01T00:00:00.000Z'),
    'input_digest', record ->> 'unheard_input',
    'in_background', json('true'),
    'revision', 0,
    'run', json_object('started_at', record ->> 'started_at', 'intent_id', record ->> 'intent_id', 'stopped_by', record -> 'stopped_by'),
    'delivered', json(iif(record ->> 'unheard_input' IS NULL, 'true', 'false'))
)
FROM runs;

-- Its first call now stands for the ask that a window was given on.
DELETE FROM calls WHERE record ->> 'state' = 'spent' AND record ->> '$.decision.grant' IN (
    SELECT key FROM grants WHERE record ->> 'first_call' IS NOT NULL
);
UPDATE grants SET record = json_remove(record, '$.first_call', '$.request');
DROP TABLE requests;
DROP TABLE runs;

-- What each agent last saw of each file.
CREATE TABLE readings (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The audit's last row after each hour that a gateway has run. Retention counts in this time.
CREATE TABLE audit_marks (ran_seconds INTEGER PRIMARY KEY, seq INTEGER NOT NULL) STRICT;
