<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.inferry</groupId>
    <artifactId>inferry-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>inferry</artifactId>

  <build>
    <resources>
      <resource>
        <directory>${inferry.build}/natives</directory>
        <targetPath>org/inferry/natives</targetPath>
      </resource>
      <resource>
        <directory>${inferry.build}/licenses</directory>
        <targetPath>META-INF/licenses</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-Xms128m -Xmx128m -XX:+AlwaysPreTouch -Xcheck:jni</argLine>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
