<!-- Maven Central alone. Spark's own chain of resolvers would also ask a second repository. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true"/>
  </resolvers>
</ivysettings>
