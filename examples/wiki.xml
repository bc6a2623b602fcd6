<mediawiki xml:lang="en">
  <siteinfo>
    <sitename>A tiny encyclopedia</sitename>
  </siteinfo>
  <page>
    <title>Mill</title>
    <ns>0</ns>
    <revision>
      <text>A mill grinds [[Grain|grain]] into [[Flour]].

Many stand by a [[River]], which turns the wheel.</text>
    </revision>
  </page>
  <page>
    <title>Flour</title>
    <ns>0</ns>
    <revision>
      <text>Flour is ground [[Grain]]. It comes from a [[Mill]] &amp; goes into [[Bread]].</text>
    </revision>
  </page>
  <page>
    <title>Talk:Flour</title>
    <ns>1</ns>
    <revision>
      <text>Should this say more about [[Bread]]?</text>
    </revision>
  </page>
  <page>
    <title>Bread</title>
    <ns>0</ns>
    <revision>
      <text>Bread is baked from [[Flour#Kinds|flour]],
and so from [[Grain]].</text>
    </revision>
  </page>
</mediawiki>
