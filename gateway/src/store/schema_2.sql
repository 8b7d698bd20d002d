-- With an index for each filter, one new row cost seven pages of the log.
DROP INDEX audit_at;
DROP INDEX audit_filters;
DROP INDEX audit_type;
DROP INDEX audit_agent;
DROP INDEX audit_capability;
DROP INDEX audit_outcome;

-- The kinds of event in each full block of audit rows. It is made from those rows, and made again if emptied.
CREATE TABLE audit_blocks (
    block      INTEGER NOT NULL,
    type       TEXT,
    agent      TEXT,
    capability TEXT,
    outcome    TEXT,
    events     INTEGER NOT NULL,
    first_seq  INTEGER NOT NULL,
    last_seq   INTEGER NOT NULL,
    first_at   TEXT,
    last_at    TEXT
) STRICT;
CREATE INDEX audit_blocks_block      ON audit_blocks (block);
CREATE INDEX audit_blocks_type       ON audit_blocks (type);
CREATE INDEX audit_blocks_agent      ON audit_blocks (agent);
CREATE INDEX audit_blocks_capability ON audit_blocks (capability);
CREATE INDEX audit_blocks_outcome    ON audit_blocks (outcome);
CREATE INDEX audit_blocks_era_first_at ON audit_blocks (block >> 7, first_at, block);
CREATE INDEX audit_blocks_era_last_at  ON audit_blocks (block >> 7, last_at, block);
