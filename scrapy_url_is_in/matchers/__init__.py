"""Matchers that take the place of the url-is-in and os-netloc-rule packages."""
