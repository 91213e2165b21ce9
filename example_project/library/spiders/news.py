from library.spiders.follow import FollowingSpider


class NewsSpider(FollowingSpider):
    name = "news"
    start_urls = ["http://news.test/"]
    url_is_in_allow = "pkg:library/rules/news-scope.txt"
