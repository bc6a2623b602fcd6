"""How many articles link to each page of a Wikipedia dump.

fastmr run wiki_links_job.py wiki.xml --record-start '<page>'
"""

import re
from xml.etree import ElementTree

LINK = re.compile(r"\[\[([^\]|#]+)")


def mapper(record):
    page, end_tag, _ = record.partition("</page>")  # the dump's own end follows the last one
    if end_tag:  # else it is what comes before the first
        page = ElementTree.fromstring(page + end_tag)
        if page.findtext("ns") == "0":
            for target in set(LINK.findall(page.findtext("revision/text", ""))):
                yield target, 1


reducer = "sum"
