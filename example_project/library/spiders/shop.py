from library.spiders.follow import FollowingSpider


class ShopSpider(FollowingSpider):
    name = "shop"
    start_urls = ["http://shop.test/"]
    url_is_in_rules = "pkg:library/rules/shop.rules"
