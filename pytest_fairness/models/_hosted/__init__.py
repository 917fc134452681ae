"""Models behind an endpoint: OpenAI's or Anthropic's protocol, or an application's own JSON."""
