package provider

// Some engines call a response completed though the cap cut it.
func init() {
	register(Habits{
		Endings: map[string]Ending{
			"stop": Stopped, "tool_calls": Stopped, "function_call": Stopped, "length": Capped, "content_filter": Filtered,
			"completed": StoppedOrCapped, "incomplete": Capped, "max_output_tokens": Capped, "failed": Aborted, "cancelled": Aborted,
		},
		Counts: map[string]Count{
			"prompt_tokens": Input, "input_tokens": Input, "completion_tokens": Output, "output_tokens": Output, "total_tokens": Total,
			"cached_tokens": Cached, "cache_write_tokens": CacheWritten, "reasoning_tokens": Reasoning,
		},
		Hosts: []string{"api.openai.com"},
	})
}
