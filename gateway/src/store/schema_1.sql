CREATE TABLE agents    (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE grants    (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE requests  (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE runs      (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE sources   (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE unexposed (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- Apart from `runs`, because an output may be large and is read only when it is asked for.
CREATE TABLE run_outputs (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- The filter columns are computed from the hashed text, so they cannot be edited apart from it.
CREATE TABLE audit (
    seq        INTEGER PRIMARY KEY,
    event      TEXT NOT NULL,
    hash       TEXT NOT NULL,
    at         TEXT AS (event ->> 'at'),
    type       TEXT AS (event ->> 'type'),
    agent      TEXT AS (event ->> 'agentId'),
    capability TEXT AS (event ->> 'capabilityId'),
    -- A call that only had to ask is `denied` on the wire, but no refusal to the owner.
    outcome    TEXT AS (iif(event ->> '$.detail.code' = 'approval_required', 'asked', event ->> 'outcome'))
) STRICT;
CREATE INDEX audit_at         ON audit (at, type, outcome, agent, capability);
CREATE INDEX audit_filters    ON audit (seq, at, type, outcome, agent, capability);
CREATE INDEX audit_type       ON audit (type);
CREATE INDEX audit_agent      ON audit (agent);
CREATE INDEX audit_capability ON audit (capability);
CREATE INDEX audit_outcome    ON audit (outcome);

-- Intents that have no outcome yet. Those found at start are recorded as unknown.
CREATE TABLE open_intents (id TEXT PRIMARY KEY, event TEXT NOT NULL) STRICT;
