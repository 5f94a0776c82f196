# Independent users who arrive whether or not the server keeps up. Most prompts and answers are
# short, and a few are long. Raise --rate to see where goodput falls away.
description: Poisson arrivals of chat-sized requests, with goodput
phases:
  - name: chat
    requests: 400
    workload:
      input_tokens: {distribution: lognormal, median: 250, sigma: 0.8, min: 48, max: 2000}
      output_tokens: {distribution: lognormal, median: 150, sigma: 0.6, min: 8, max: 800}
    arrival: {rate: 4}
    # A request is good if it meets both limits. A failed one is not.
    objectives: {ttft: 500ms, itl: 50ms}
