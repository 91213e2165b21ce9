import scrapy


class FollowingSpider(scrapy.Spider):
    """Follows every link. Where it may go is up to the rules."""

    def parse(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}
        yield from response.follow_all(css="a")
