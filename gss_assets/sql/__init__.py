"""SQL text: quoting, tokens, placeholders and translation between dialects. No I/O."""
