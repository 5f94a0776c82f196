# Extraction and classification, as a back end calls them: it waits for the whole of a short answer.
description: Chat replies that are not streamed, timed end to end
stream: false
phases:
  - name: whole
    requests: 300
    workload: {input_tokens: 1000, output_tokens: 64}
    arrival: {concurrency: 8}
