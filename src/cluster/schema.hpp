#pragma once

namespace sealbus::cluster {

/// docs/cluster.md explains the tables. Several brokers may start at once, hence the lock.
///
/// `term` is UNIQUE so that changing it conflicts with FOR KEY SHARE, which fences the upkeep without holding
/// up commits. EXTERNAL storage keeps PostgreSQL from trying to compress payloads.
inline constexpr const char* create_tables = R"(
SELECT pg_advisory_xact_lock(7466);
CREATE TABLE IF NOT EXISTS sealbus_buses (
  bus text PRIMARY KEY,
  format bigint NOT NULL,
  epoch bigint NOT NULL DEFAULT 0,
  term bigint UNIQUE,
  leader bigint NOT NULL DEFAULT 0,
  lease_until timestamptz NOT NULL DEFAULT '-infinity',
  first_row bigint NOT NULL DEFAULT 1,
  head bigint NOT NULL DEFAULT 0,
  base bigint NOT NULL DEFAULT 0,
  tidied bigint NOT NULL DEFAULT 0,
  erasure bigint NOT NULL DEFAULT 0,
  change_bytes bigint NOT NULL DEFAULT 0,
  image_bytes bigint NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS sealbus_terms (
  bus text, term bigint, epoch bigint NOT NULL, last_row bigint, PRIMARY KEY (bus, term));
CREATE TABLE IF NOT EXISTS sealbus_members (
  bus text, member bigint, name text NOT NULL, applied bigint NOT NULL, purging boolean NOT NULL,
  seen timestamptz NOT NULL, PRIMARY KEY (bus, member));
CREATE TABLE IF NOT EXISTS sealbus_images (
  bus text, base bigint, part bigint, views bytea NOT NULL, PRIMARY KEY (bus, base, part));
CREATE TABLE IF NOT EXISTS sealbus_log (
  bus text, number bigint, epoch bigint NOT NULL, first_id bigint, last_id bigint, touched bigint[],
  entries bytea NOT NULL, changes bytea NOT NULL, PRIMARY KEY (bus, number));
CREATE INDEX IF NOT EXISTS sealbus_log_by_id ON sealbus_log (bus, last_id) WHERE last_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS sealbus_log_touching ON sealbus_log (bus, number) WHERE touched IS NOT NULL;
ALTER TABLE sealbus_log ALTER entries SET STORAGE EXTERNAL, ALTER changes SET STORAGE EXTERNAL,
  SET (toast_tuple_target = 8160);
ALTER TABLE sealbus_images ALTER views SET STORAGE EXTERNAL;
)";

}  // namespace sealbus::cluster
