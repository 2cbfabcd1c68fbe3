policies:
  quota:
    limits:
      monthly: {algorithm: fixed_window, limit: 1000, window: 30d}
      rate: {algorithm: token_bucket, burst: 1000, limit: 7, window: 1d}
      log: {algorithm: sliding_window, limit: 1000, window: 1d}
      smooth: {algorithm: exponential, limit: 1000, window: 30d}
    overrides:
      - clients: [acme]
        limits: {monthly: {limit: 1500}, rate: {burst: 1500}, log: {limit: 1500}}
  address:
    ip_prefix: {v4: 24}
    limits:
      attempts: {algorithm: sliding_window, limit: 10, window: 1d}
    overrides:
      - {clients: [10.0.0.0/8], limits: {attempts: {limit: 20}}}
      - {clients: [192.0.2.8/30], limits: {attempts: {limit: 30}}}
  crowd:
    limits:
      rate: {algorithm: token_bucket, burst: 10, refill_every: 1h}
