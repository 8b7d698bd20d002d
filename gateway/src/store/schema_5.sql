-- Apart from `grants`, so that nothing can take one for a standing grant.
CREATE TABLE site_grants (key TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
