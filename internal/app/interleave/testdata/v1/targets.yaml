# Later releases must read this as the first did.
targets:
  - name: ours
    url: http://127.0.0.1:8000
    start: |
      cd models
      serve --port 8000
    stop: serve --stop
  - name: vendor-1.10
    url: https://llm.vendor.example/v1
    model: 1.10
    api: completions
    api_key_env: VENDOR_KEY
    proxy: none
    headers:
      X-Team: search
      X-Token: Bearer ${VENDOR_TOKEN}
    extra_body: {top_k: 1, chat_template_kwargs: {enable_thinking: false}}
    limits: {requests_per_minute: 500, tokens_per_minute: 200_000, total_tokens: 1000000, total_cost: 5}
    price: {input: 0.6, cached_input: 0.3, output: 2.4}
