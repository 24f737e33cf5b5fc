rules:
  unpinned-uses:
    config:
      policies:
        OWNER/triagebot/*: ref-pin # a commit cannot hold its own hash
        "*": hash-pin
