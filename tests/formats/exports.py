"""Two invented records, as each database and reference manager exports them."""

TITLES = ["Naps in café owls", "Sjögren's syndrome in bats"]
ABSTRACTS = ["Owls slept 5% more & woke late.", "Bats had dry eyes."]

EXPORTS = {
    "endnote": """%0 Journal Article
%A Núñez, Ana B.
%A Lark, C.
%T Naps in café owls
%J Owl J
%D 2015
%V 4
%N 6
%P 491-5
%M 11
%W NLM
%R https://doi.org/10.1000/owl
%X Owls slept 5% more
& woke late.

%0 Book Section
%T Sjögren's syndrome in bats
%X Bats had dry eyes.
""",
    "endnote-xml": """<?xml version="1.0" encoding="UTF-8"?>
<xml><records>
<record><rec-number>1</rec-number><ref-type name="Journal Article">17</ref-type>
<contributors><authors><author><style>Núñez, Ana B.</style></author><author>Lark, C.</author>
</authors><secondary-authors><author>Editor, E.</author></secondary-authors></contributors>
<titles><title><style>Naps in </style><style face="italic">café</style> owls</title>
<secondary-title>Owl J</secondary-title></titles><pages>491-5</pages><volume>4</volume>
<number>6</number><dates><year>2015</year></dates><accession-num>11</accession-num>
<abstract>Owls slept 5% more&#xD;&amp; woke late.</abstract>
<electronic-resource-num>10.1000/owl</electronic-resource-num>
<remote-database-provider>NLM</remote-database-provider></record>

<record><titles><title>Sjögren's syndrome in bats</title></titles>
<abstract>Bats had dry eyes.</abstract></record>
</records></xml>
""",
    "bibtex": r"""@string{owl = "Owl"}
@ARTICLE{same,
  author = {N{\'u}\~{n}ez, Ana B. and Lark, C.},
  Title = {Naps in {caf\'e} owls},
  journal = owl # " J",
  year = 2015, volume = {4}, number = "6", pages = {491--495},
  funding = {A}, funding = {B},
  pmid = {11}, doi = {10.1000/owl},
  abstract = {Owls slept 5% more
    \& woke \textit{late}.},
}

@incollection{same, title = {Sjögren's syndrome in bats}, abstract = {Bats had dry eyes.}}
""",
    "wos": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Nunez, AB
   Lark, C
AF Núñez, Ana B.
   Lark, C.
TI Naps in café
   owls
SO Owl J
ID RISK; OUTCOMES
AB Owls slept 5% more
   & woke late.
PY 2015
VL 4
IS 6
BP 491
EP 495
DI 10.1000/owl
PM 11
UT WOS:1
ER

PT J
TI Sjögren's syndrome in bats
AB Bats had dry eyes.
ER

EF
""",
    "ovid": """Database: Ovid MEDLINE(R) ALL <1946 to June 01, 2016>
Search Strategy:
1 owls/ (2)

<1>
Unique Identifier
  11
Title
  Naps in café owls
Source
  Owl J. 4(6):491-5, 2015 Mar.
Authors Full Name
  Núñez, Ana B.; Lark, C.
Digital Object Identifier
  https://dx.doi.org/10.1000/owl
Abstract
  Owls slept 5% more
  & woke late.

<2>
Title
  Sjögren's syndrome in bats
Abstract
  Bats had dry eyes.
""",
    "medlars": """<1>
UI  - 11
DB  - Ovid MEDLINE(R)
TI  - Naps in café owls
FA  - Núñez, Ana B.
FA  - Lark, C.
SO  - Owl J. 4(6):491-5, 2015 Mar.
DO  - 10.1000/owl
AB  - Owls slept 5% more
      & woke late.

Link to the Ovid Full Text or citation: https://example.org/1

<2>
UI  - 2012345678
DB  - Embase
TI  - Sjögren's syndrome in bats
MH  - *dry eye/dt [Drug Therapy]
AB  - Bats had dry eyes.
""",
    "embase": """RECORD 1
TITLE
  Naps in café owls
AUTHOR NAMES
  Núñez, Ana B.; Lark, C.
SOURCE
  Owl J (2015) 4:6 (491-495). Date of Publication: 1 Mar 2015
ABSTRACT
  Owls slept 5% more
  & woke late.
MEDLINE PMID
  11 (http://www.ncbi.nlm.nih.gov/pubmed/11)
DOI
  10.1000/owl

RECORD 2
TITLE
  Sjögren's syndrome in bats
ABSTRACT
  Bats had dry eyes.
""",
    "nbib": """PMID- 11
VI  - 4
IP  - 6
DP  - 2015 Mar
TI  - Naps in café owls
PG  - 491-5
LID - S0000 [pii]
LID - 10.1000/owl [doi]
AB  - Owls slept 5% more
      & woke late.
FAU - Núñez, Ana B.
FAU - Lark, C.
JT  - Owl J

TI  - Sjögren's syndrome in bats
AB  - Bats had dry eyes.
""",
    "pubmed": """<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>11</PMID><Article>
<Journal><JournalIssue><Volume>4</Volume><Issue>6</Issue><PubDate><Year>2015</Year></PubDate>
</JournalIssue><Title>Owl J</Title></Journal><ArticleTitle>Naps in café owls</ArticleTitle>
<Pagination><MedlinePgn>491-5</MedlinePgn></Pagination>
<Abstract><AbstractText>Owls slept 5% more &amp; woke late.</AbstractText></Abstract>
<AuthorList><Author><LastName>Núñez</LastName><ForeName>Ana B.</ForeName></Author>
<Author><LastName>Lark</LastName><ForeName>C.</ForeName></Author></AuthorList>
</Article></MedlineCitation><PubmedData><ReferenceList><Reference><ArticleIdList>
<ArticleId IdType="doi">10.1000/cited</ArticleId></ArticleIdList></Reference></ReferenceList>
<ArticleIdList><ArticleId IdType="doi">10.1000/owl</ArticleId></ArticleIdList></PubmedData>
</PubmedArticle>

<PubmedArticle><MedlineCitation><PMID>12</PMID><Article>
<ArticleTitle>Sjögren's syndrome in bats</ArticleTitle>
<Abstract><AbstractText>Bats had dry eyes.</AbstractText></Abstract>
</Article></MedlineCitation></PubmedArticle></PubmedArticleSet>
""",
    "tsv": """PT\tAF\tTI\tSO\tID\tAB\tPY\tVL\tIS\tBP\tEP\tDI\tPM\tUT
J\tNúñez, Ana B.; Lark, C.\tNaps in café owls\tOwl J\tRISK\tOwls slept 5% more & woke late.\t\
2015\t4\t6\t491\t495\t10.1000/owl\t11\tWOS:1\t

J\t\tSjögren's syndrome in bats\t\tRISK\tBats had dry eyes.\t\t\t\t\t\t\t\tWOS:2\t
""",
    "csv": """Title Primary,"Authors, Primary",Periodical Full,Pub Year,Volume,Issue,Pages,\
DOI,PubMed ID,Abstract (English)
Naps in café owls,"Núñez, Ana B.; Lark, C.",Owl J,2015,="4",6,491-5,10.1000/owl,PUBMED 11,\
Owls slept 5% more & woke late.

Sjögren's syndrome in bats,,,,,,,,0,Bats had dry eyes.
""",
}
