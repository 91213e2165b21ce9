"""``python -m scrapy_url_is_in`` is ``scrapy-url-is-in``."""

from scrapy_url_is_in.cli import main

if __name__ == "__main__":
    main(prog_name="scrapy-url-is-in")
