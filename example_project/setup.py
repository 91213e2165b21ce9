"""For scrapyd-deploy, which builds the project as an egg."""

from setuptools import find_packages, setup

setup(
    name="library",
    version="1.0",
    packages=find_packages(),
    package_data={"library": ["rules/*"]},
    entry_points={"scrapy": ["settings = library.settings"]},
)
