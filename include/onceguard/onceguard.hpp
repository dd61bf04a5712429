#pragma once

// Everything but the adapters and the SQL guards, which need other libraries' headers.
#include <onceguard/answer_json.hpp>
#include <onceguard/claim.hpp>
#include <onceguard/codec.hpp>
#include <onceguard/consumer.hpp>
#include <onceguard/exceptions.hpp>
#include <onceguard/guard.hpp>
#include <onceguard/job.hpp>
#include <onceguard/key.hpp>
#include <onceguard/outcome.hpp>
#include <onceguard/policy.hpp>
#include <onceguard/route.hpp>
#include <onceguard/steps.hpp>
#include <onceguard/store.hpp>
