# Sluice's policies. A running server takes up a change to this file by itself, and keeps the old
# rules if the new ones are bad. `sluice check FILE` says what a file means, or what is wrong.
# docs/policies.md has every setting.
policies:
  # For requests that name no policy.
  default:
    limits:
      # Each client may send 2 requests at once, and then one every 10 seconds.
      client: {algorithm: token_bucket, burst: 2, refill_every: 10s}
      # All clients together get 100 requests in any minute.
      service: {algorithm: sliding_window, per: service, limit: 100, window: 1m}
    # overrides:
    #   - clients: [partner-7]
    #     limits:
    #       client: {burst: 50}

  # login:
  #   ip_prefix: {v4: 32, v6: 64}
  #   limits:
  #     attempts: {algorithm: exponential, limit: 10, window: 20m, count_refused: true}
