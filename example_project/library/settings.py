BOT_NAME = "library"
SPIDER_MODULES = ["library.spiders"]
ROBOTSTXT_OBEY = True
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# "pkg:" sources are package data, so they also work inside an egg on Scrapyd.
ADDONS = {"scrapy_url_is_in.Addon": 100}
URL_IS_IN_DENY = ["pkg:library/rules/optout.txt"]
URL_IS_IN_RULES = ["pkg:library/rules/site.rules"]
