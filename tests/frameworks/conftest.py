"""These tests run the real frameworks on their own fake models. See ``tox -e frameworks``."""

import os

# Some of them read these settings as they are imported.
os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="true",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
)
