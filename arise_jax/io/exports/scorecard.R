# A scorecard that arise-jax wrote. It needs only base R.
#
#   Rscript scorecard.R samples.csv [results.csv]
#
# or in R:
#
#   source("scorecard.R")
#   predict_scorecard(samples)   # a data frame, a matrix, or the name of a file
#
# Give a row for each sample and a column for each feature, in the units of the model's input.
# Columns are matched by name. With points = TRUE you also get each feature's points.
#
# ...

predict_scorecard <- local({
  # ---- The model ----

# ...

  # ---- Reading the samples ----

  fail <- function(...) stop(..., call. = FALSE)

  listed <- function(names) {
    more <- if (length(names) > 10) paste(" and", length(names) - 10, "more")
    paste0(paste0("'", utils::head(names, 10), "'", collapse = ", "), more)
  }

  read_samples <- function(path) {
    if (!file.exists(path)) fail("There is no file ", listed(path), ".")
    lines <- readLines(path, warn = FALSE, encoding = "UTF-8")
    if (!all(validUTF8(lines))) lines <- iconv(lines, "latin1", "UTF-8")
    lines <- sub("^\ufeff", "", lines[grepl("[^[:space:]]", lines)])
    if (length(lines) < 2) fail(listed(path), " needs a header and a row for each sample.")
    split_at <- function(sep, text) {
      scan(
        text = text, what = "", sep = sep, quote = "\"", na.strings = character(), quiet = TRUE,
        encoding = "UTF-8"
      )
    }
    # The separator is the one under which the most features are found.
    n_found <- function(sep) {
      cells <- suppressWarnings(split_at(sep, lines[1]))
      sum(trimws(features) %in% trimws(cells)) + length(cells) / (length(cells) + 1)
    }
    sep <- names(which.max(vapply(c("\t", ",", ";"), n_found, 0)))
    rows <- lapply(lines, split_at, sep = sep)
    width <- max(lengths(rows))
    # R's write.table leaves out the heading of the samples' names.
    if (all(lengths(rows[-1]) == length(rows[[1]]) + 1)) rows[[1]] <- c("", rows[[1]])
    uneven <- which(lengths(rows) != length(rows[[1]]))
    if (length(uneven)) fail("Row ", uneven[1], " of ", listed(path), " has not as many cells as its header.")
    cells <- matrix(unlist(rows), ncol = width, byrow = TRUE)
    if (!any(features %in% cells[1, ]) && any(features %in% cells[, 1])) cells <- t(cells)
    samples <- cells[-1, , drop = FALSE]
    colnames(samples) <- cells[1, ]
    # Beside a decimal comma a point would separate thousands, so that such a cell stays text.
    has_commas <- sep == ";" && any(grepl("^ *[-+]?[0-9]+,[0-9]+ *$", samples))
    structure(samples, has_commas = has_commas)
  }

  is_plain <- function(text) grepl("^(?i)[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf)$", text, perl = TRUE)

  # The number in a cell such as <0.5, with either decimal mark; or NA.
  limit_in <- function(text, has_commas) {
    found <- regexpr(paste0("^(?i)", with_number, "$"), text, perl = TRUE)
    start <- attr(found, "capture.start")[, "number"]
    number <- gsub(" ", "", substring(text, start, start + attr(found, "capture.length")[, "number"] - 1))
    if (has_commas) number <- chartr(",.", ".,", number)
    has_thousands <- grepl("^[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]*)?$", number)
    number <- ifelse(has_thousands, gsub(",", "", number), chartr(",", ".", number))
    as.numeric(replace(number, !is_plain(number), NA))
  }

  # `side` is -1 or 1 for a value below or above a limit that is not given, and `sign` for one that is.
  as_numbers <- function(column, has_commas) {
    side <- sign <- numeric(length(column))
    is_text <- logical(length(column))
    if (is.numeric(column)) return(list(number = as.numeric(column), is_text = is_text, side = side, sign = sign))
    text <- trimws(as.character(column))
    plain <- if (has_commas) chartr(",.", ".,", text) else text
    number <- as.numeric(replace(plain, !is_plain(plain), NA))
    is_text <- is.na(number) & !is.na(text)
    is_text[is_text] <- !toupper(text[is_text]) %in% gaps
    if (any(is_text)) {
      words <- enc2utf8(text[is_text])
      number[is_text] <- limit_in(words, has_commas)
      for (one in beyond) side[is_text][grepl(paste0("^(?i)(", one$pattern, ")$"), words, perl = TRUE)] <- one$side
      sign[is_text] <- grepl("[>\u2265\uff1e]", words) - grepl("[<\u2264\uff1c]", words)
    }
    list(number = number, is_text = is_text & is.na(number) & side == 0, side = side, sign = sign)
  }

  # ---- The arithmetic ----

  # Straight lines between the points, and flat beyond the first and the last.
  along <- function(at, inputs, outputs) {
    at <- pmax(at, inputs[1])
    slopes <- c(ifelse(diff(inputs) > 0, diff(outputs) / diff(inputs), 0), 0)
    knot <- findInterval(at, inputs)
    outputs[knot] + slopes[knot] * (at - inputs[knot])
  }

  highest <- function(numbers) max.col(1 * (numbers >= apply(numbers, 1, max) - tie), "first")

  mean_of_known <- function(numbers) rowMeans(replace(numbers, !is.finite(numbers), NA), na.rm = TRUE)

  median_of_known <- function(numbers) apply(numbers, 1, function(row) stats::median(row[is.finite(row)]))

  is_beyond <- function(values, limits) {
    beyond <- t(t(values) < limits$lower | t(values) > limits$upper)
    beyond & !is.na(beyond)
  }

  # From the measured values to those that the scorecard takes.
  values_of <- function(x, sides, pools, totals) {
    of <- function(names) x[, match(names, colnames(x)), drop = FALSE]
    k <- list()
    for (pool in pools) {
      total <- if (pool$is_whole) rowSums(of(pool$features), na.rm = TRUE) else NA
      total <- ifelse(is.na(totals[[pool$total]]), total, totals[[pool$total]])
      k[[pool$total]] <- ifelse(total > 0, total, NA)
      if (!is.null(pool$centre)) {
        k[[pool$centre]] <- mean_of_known(log2(pmax(of(pool$features) / k[[pool$total]], pool$least_share)))
      }
    }
    for (one in references) {
      k$measured <- of(one$features)
      average <- if (one$by_median) median_of_known else mean_of_known
      k[[one$shift]] <- average(sweep(one$logarithm(k), 2, one$levels))
    }
    values <- of(features)
    for (one in readings) {
      k$measured <- replace(of(features[one$columns]), sides[, one$columns] != 0, 1)
      values[, one$columns] <- one$value(k)
    }
    # A value beyond a limit is missing too if its sample lacks the references.
    is_out <- sides != 0 & is.finite(values)
    values[is_out] <- ifelse(sides < 0, stand_ins$low[col(sides)], stand_ins$high[col(sides)])[is_out]
    replace(values, !is.finite(values), NA)
  }

  # Each sample keeps the first reason that is found against it.
  with_reason <- function(reasons, applies, reason) ifelse(is.na(reasons) & applies %in% TRUE, reason, reasons)

  with_cells <- function(reasons, cells, reason) {
    with_reason(reasons, rowSums(cells) > 0, paste0(reason, colnames(cells)[max.col(1 * cells, "first")]))
  }

  # ---- From samples to results ----

  predict <- function(samples, site = NULL, points = FALSE) {
    if (is.character(samples) && is.null(dim(samples))) samples <- read_samples(samples)
    if (length(dim(samples)) != 2) fail("Give a data frame, a matrix or the name of a file.")
    has_commas <- isTRUE(attr(samples, "has_commas"))
    headers <- trimws(colnames(samples))
    is_blank <- function(place) trimws(cells_at(place)) %in% c("", NA)
    cells_at <- function(place) if (is.data.frame(samples)) samples[[place]] else samples[, place]
    has <- function(names) trimws(names) %in% headers
    column <- function(name) cells_at(match(trimws(name), headers))

    named <- unique(c(features, unlist(lapply(references, `[[`, "features"))))
    pooled <- given_totals <- character()
    for (place in seq_along(pools)) {
      pool <- pools[[place]]
      is_given <- is.null(pool$centre) && has(pool$total)
      pools[[place]]$is_whole <- !is_given || all(has(pool$features))
      if (pools[[place]]$is_whole) pooled <- c(pooled, pool$features)
      if (is_given) given_totals <- c(given_totals, pool$total)
    }
    needed <- unique(c(named, pooled))
    if (!all(has(needed))) {
      totals <- unlist(lapply(pools, function(pool) if (is.null(pool$centre)) pool$total))
      fail(
        "The samples lack the column ", listed(needed[!has(needed)]), ".",
        if (all(has(named)) && length(totals)) c(" Or give each sample's total count in a column ", listed(totals), "."),
        if (any(!has(needed) & has(make.names(needed)))) " Read the file with check.names = FALSE."
      )
    }
    repeated <- intersect(trimws(c(needed, given_totals, site_column)), headers[duplicated(headers)])
    if (length(repeated)) fail("The column ", listed(repeated), " is repeated. Keep one.")

    # The first column names the samples, unless the model uses it.
    has_names <- !headers[1] %in% trimws(c(needed, given_totals, site_column)) &&
      (is.character(cells_at(1)) || !is.double(cells_at(1)) && !is.character(attr(samples, "row.names")))
    sample <- if (has_names) cells_at(1) else rownames(samples)
    n <- nrow(samples)
    sample <- as.character(if (is.null(sample)) seq_len(n) else sample)

    reasons <- rep(NA_character_, n)
    sites <- vapply(cards, function(card) if (is.null(card$site)) NA_character_ else trimws(card$site), "")
    card_of <- rep(match(NA, sites), n)
    if (!is.null(site_column)) {
      if (is.null(site) && has(site_column)) site <- column(site_column)
      if (is.null(site) && !anyNA(sites)) fail(paste(notes, collapse = " "), " The sites are ", listed(sites), ".")
      if (!length(site) %in% c(0, 1, n)) fail("Give one site, or one for each sample.")
      if (!is.null(site)) card_of <- rep_len(match(trimws(site), sites, nomatch = match(NA, sites)), n)
      reasons <- with_reason(reasons, is.na(card_of), say$unknown_site)
    }

    read <- c(needed, given_totals)
    places <- match(trimws(read), headers)
    pieces <- if (is.data.frame(samples)) as.list(samples)[places] else list(samples[, places])
    parsed <- lapply(unname(pieces), as_numbers, has_commas)
    gathered <- function(part) matrix(unlist(lapply(parsed, `[[`, part)), n, length(read), dimnames = list(NULL, read))
    x <- gathered("number")
    reasons <- with_cells(reasons, gathered("is_text"), say$text)
    x[!is.finite(x) | zeros_missing & x == 0] <- NA

    # A code is a missing value where it cannot be a measurement.
    by_column <- function(flags) matrix(rep(flags, each = n), n, length(read))
    is_count <- by_column(read %in% c(counts, pooled, given_totals))
    is_other <- by_column(read %in% setdiff(needed, features))
    is_code <- matrix(x %in% codes, n, length(read)) & gathered("sign") == 0
    x[is_code & (is_count & x < 0 | is_other & (!is_count | x >= unlikely_count))] <- NA
    is_negative <- is_count & !is.na(x) & x < 0
    reasons <- with_cells(reasons, is_negative, say$negative)
    x[is_negative] <- NA
    reasons <- with_cells(reasons, by_column(read %in% never_zero) & !is.na(x) & x == 0, say$zero)

    totals <- list()
    for (pool in pools) {
      total <- if (pool$total %in% given_totals) x[, pool$total] else rep(NA, n)
      totals[[pool$total]] <- total
      counted <- rowSums(x[, read %in% intersect(named, pool$features), drop = FALSE], na.rm = TRUE)
      is_short <- ifelse(is.na(total), !pool$is_whole & counted > 0, counted > total * (1 + tie))
      reasons <- with_reason(reasons, is_short, say$no_total)
    }
    panel <- match(features, read)
    sides <- gathered("side")[, panel, drop = FALSE]
    x[, panel][is_code[, panel] & is_beyond(values_of(x, sides, pools, totals), usual)] <- NA
    values <- values_of(x, sides, pools, totals)
    n_known <- rowSums(!is.na(values))
    is_outer <- gathered("sign")[, panel, drop = FALSE] * sweep(values, 2, (stand_ins$low + stand_ins$high) / 2) > 0
    is_measured <- !is.na(values) & sides == 0 & !is_outer
    n_measured <- rowSums(is_measured)
    reasons <- with_reason(reasons, n_known == 0, say$no_value)

    table <- list(sample = sample)
    point_names <- paste0("points_", features, rep(sub("^score", "", score_names), each = length(features)))
    for (name in c(results, if (points) point_names)) table[[name]] <- rep(NA, n)
    n_far <- n_unseen <- numeric(n)
    # A 0, like a value beyond a limit, is the same in all units.
    count_beyond <- function(limits) rowSums(is_beyond(values, limits) & values != 0 & is_measured, na.rm = TRUE)
    for (number in unique(card_of[!is.na(card_of)])) {
      card <- cards[[number]]
      is_own <- card_of %in% number
      n_far[is_own] <- count_beyond(card$scale)[is_own]
      n_unseen[is_own] <- count_beyond(card$seen)[is_own]
      reasons <- with_reason(reasons, is_own & 2 * n_far > n_measured & n_far >= min(2, length(features)), say$off_scale)
      rows <- which(is_own & is.na(reasons))
      if (!length(rows)) next
      k <- list()
      for (score in seq_along(score_names)) {
        k[[score_names[score]]] <- 0
        for (place in seq_along(features)) {
          own <- along(values[rows, place], card$knots[place, ], card$points[[score]][place, ])
          own[is.na(own)] <- 0
          k[[point_names[(score - 1) * length(features) + place]]] <- own
          k[[score_names[score]]] <- k[[score_names[score]]] + own
        }
      }
      for (line in card$lines) k[[line$name]] <- line$value(k)
      for (name in names(table)[-1]) table[[name]][rows] <- k[[name]]
    }

    remark <- function(count, text) ifelse(count > 0, paste0(count, text, "; "), "")
    n_missing <- length(features) - n_known + rowSums(is.na(x[, read %in% setdiff(named, features), drop = FALSE]))
    n_unseen[2 * n_unseen < n_measured | n_unseen < fewest_unseen] <- 0
    remarks <- paste0(remark(n_missing, say$missing), remark(n_far, say$far), remark(n_unseen, say$unseen))
    remarks <- sub("; $", "", remarks)
    table$warning <- ifelse(is.na(reasons), remarks, paste0(say$no_call, reasons))
    table <- structure(table, class = "data.frame", row.names = seq_len(n))
    is_empty <- n_known == 0 & (has_names & is_blank(1)) & rowSums(gathered("is_text") | gathered("side") != 0) == 0
    table[!is_empty, , drop = FALSE]
  }

  # ---- The features behind a sample's totals ----

# ...

  predict
})

# ---- As a command ----

if (sys.nframe() == 0 && !interactive()) local({
  paths <- commandArgs(trailingOnly = TRUE)
  if (!length(paths) %in% 1:2) stop("Usage: Rscript scorecard.R samples.csv [results.csv]", call. = FALSE)
  if (anyDuplicated(normalizePath(paths, mustWork = FALSE))) {
    stop("The results would replace the samples. Name another file.", call. = FALSE)
  }
  table <- predict_scorecard(paths[1])
  sep <- if (grepl("[.]csv$", paths[2], ignore.case = TRUE)) "," else "\t"
  as_cells <- function(column) {
    text <- ifelse(is.na(column), "", as.character(column))
    # A spreadsheet would run such text as a formula.
    if (is.character(column)) text <- sub("^([-=+@])", "'\\1", text)
    ifelse(grepl(paste0("[\"\r\n", sep, "]"), text), paste0("\"", gsub("\"", "\"\"", text), "\""), text)
  }
  header <- paste(as_cells(names(table)), collapse = sep)
  rows <- do.call(paste, c(unname(lapply(table, as_cells)), sep = sep))
  writeLines(enc2utf8(c(header, rows)), if (is.na(paths[2])) stdout() else paths[2], useBytes = TRUE)
  for (note in environment(predict_scorecard)$notes) message(note)
  n_without <- sum(startsWith(table$warning, environment(predict_scorecard)$say$no_call))
  if (n_without) message(n_without, " of ", nrow(table), " samples have no call. The column 'warning' says why.")
})
