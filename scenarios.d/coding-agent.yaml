# A coding agent calls tools in a loop, and sends all that it has seen with every call. Prompts average
# about 100,000 tokens, of which over 90% were sent before. The model needs a context of 170,000 tokens:
# for a smaller one, add --scale 0.02.
description: Long sessions of tool calls, with sub-agents and compaction
phases:
  - name: coding-agent
    sessions: 50
    workload:
      prefix_tokens: 18000 # the system prompt and the tools, alike in every session
      first_tokens: {distribution: lognormal, median: 60000, sigma: 0.3, max: 100000} # the task, and the files that it starts from
      turns: {distribution: uniform, min: 30, max: 90}
      input_tokens: {distribution: lognormal, median: 1000, sigma: 1, max: 20000} # a tool's result
      output_tokens: {distribution: lognormal, median: 200, sigma: 0.8, max: 4000}
      compaction: {at: 160000, summary_tokens: 40000}
      subagents:
        share: 0.02 # of the turns
        count: {distribution: uniform, min: 1, max: 3}
        turns: {distribution: uniform, min: 2, max: 8}
    arrival:
      concurrency: 8 # sessions at once
      think_time: {distribution: exponential, mean: 2s} # a tool runs
    objectives: {ttft: 5s, itl: 50ms, share: 0.95}
